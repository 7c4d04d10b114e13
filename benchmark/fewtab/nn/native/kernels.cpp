// The entry points that operations.py calls. Arrays are contiguous, with the model axis first.
#include "attention.h"
#include "product.h"

struct Moments {
  float mean, scale;
};

static inline Moments moments(const float* x, Int width) {
  float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
  for (Int j = 0; j < width; j++) sum += x[j];
  const float mean = sum / width;
#pragma omp simd reduction(+ : squares)
  for (Int j = 0; j < width; j++) squares += (x[j] - mean) * (x[j] - mean);
  return {mean, 1 / std::sqrt(squares / width + 1e-5f)};
}

// Calls `body` with the width as a constant where it is a common one, so that its loops unroll.
template <class Body>
static inline void with_width(Int width, Body body) {
  if (width == 64) return body(std::integral_constant<Int, 64>{});
  if (width == 32) return body(std::integral_constant<Int, 32>{});
  body(width);
}

extern "C" {

void linear(Int models, Int rows, Int in, Int out, const float* x, const float* weight,
            const float* bias, float* y) {
  for (Int s = 0; s < models; s++)
    product(rows, out, in, {x + s * rows * in, in, 1}, {weight + s * in * out, out, 1},
            bias ? bias + s * out : nullptr, y + s * rows * out, false);
}

// Each gradient may be null.
void linear_back(Int models, Int rows, Int in, Int out, const float* x, const float* weight,
                 const float* dy, float* dx, float* dweight, float* dbias) {
  for (Int s = 0; s < models; s++) {
    const Matrix X{x + s * rows * in, in, 1}, W{weight + s * in * out, out, 1};
    const Matrix G{dy + s * rows * out, out, 1};
    if (dx) product(rows, in, out, G, W.transposed(), nullptr, dx + s * rows * in, false);
    if (dweight) product(in, out, rows, X.transposed(), G, nullptr, dweight + s * in * out, false);
    if (!dbias) continue;
    for (Int j = 0; j < out; j += LANES) {
      Vec sum = {};
      for (Int i = 0; i < rows; i++) sum += load(G.from(i, j).data, out - j);
      store(dbias + s * out + j, sum, out - j);
    }
  }
}

void norm(Int models, Int rows, Int width, const float* x, const float* gain, const float* bias,
          float* y) {
  with_width(width, [&](auto w) {
    for (Int s = 0; s < models; s++, gain += w, bias += w)
      for (Int i = 0; i < rows; i++, x += w, y += w) {
        const Moments m = moments(x, w);
#pragma omp simd
        for (Int j = 0; j < (Int)w; j++) y[j] = (x[j] - m.mean) * m.scale * gain[j] + bias[j];
      }
  });
}

void norm_back(Int models, Int rows, Int width, const float* x, const float* gain, const float* dy,
               float* dx, float* dgain, float* dbias) {
  std::fill_n(dgain, models * width, 0.f);
  std::fill_n(dbias, models * width, 0.f);
  with_width(width, [&](auto w) {
    for (Int s = 0; s < models; s++, gain += w, dgain += w, dbias += w)
      for (Int i = 0; i < rows; i++, x += w, dy += w, dx += w) {
        const Moments m = moments(x, w);
        float level = 0, slope = 0;
#pragma omp simd reduction(+ : level, slope)
        for (Int j = 0; j < (Int)w; j++) {
          const float normal = (x[j] - m.mean) * m.scale;
          level += dy[j] * gain[j], slope += dy[j] * gain[j] * normal;
          dgain[j] += dy[j] * normal, dbias[j] += dy[j];
        }
        level /= w, slope /= w;
#pragma omp simd
        for (Int j = 0; j < (Int)w; j++)
          dx[j] = m.scale * (dy[j] * gain[j] - level - (x[j] - m.mean) * m.scale * slope);
      }
  });
}

// y (rows, width) = first half of x * relu(second half) * mask. The mask may be null.
void reglu(Int rows, Int width, const float* x, const float* mask, float* y) {
  for (Int i = 0; i < rows; i++, x += 2 * width, y += width)
    for (Int j = 0, left = width; left > 0; j += LANES, left -= LANES) {
      const Vec unit = load(x + j, left) * larger(Vec{}, load(x + width + j, left));
      store(y + j, mask ? unit * load(mask + i * width + j, left) : unit, left);
    }
}

void reglu_back(Int rows, Int width, const float* x, const float* mask, const float* dy, float* dx) {
  for (Int i = 0; i < rows; i++, x += 2 * width, dx += 2 * width, dy += width)
    for (Int j = 0, left = width; left > 0; j += LANES, left -= LANES) {
      const Vec gate = load(x + width + j, left);
      Vec through = gate > 0 ? load(dy + j, left) : Vec{};
      if (mask) through *= load(mask + i * width + j, left);
      store(dx + j, through * gate, left);
      store(dx + width + j, through * load(x + j, left), left);
    }
}

void attend(Int models, Int rows, Int tokens, Int heads, Int width, const float* qkv,
            const float* mask, float* y) {
  const Int size = rows * tokens * heads * width, kept = (rows * heads + 15) / 16 * 16 * tokens * tokens;
  with_attention(rows, tokens, heads, width, [&](auto&& attention) {
    for (Int s = 0; s < models; s++)
      attention.forward(qkv + 3 * s * size, mask ? mask + s * kept : nullptr, y + s * size);
  });
}

void attend_back(Int models, Int rows, Int tokens, Int heads, Int width, const float* qkv,
                 const float* mask, const float* dy, float* dqkv) {
  const Int size = rows * tokens * heads * width, kept = (rows * heads + 15) / 16 * 16 * tokens * tokens;
  with_attention(rows, tokens, heads, width, [&](auto&& attention) {
    for (Int s = 0; s < models; s++)
      attention.backward(qkv + 3 * s * size, mask ? mask + s * kept : nullptr, dy + s * size,
                         dqkv + 3 * s * size);
  });
}

// One model's whole transformer layer, without dropout, on a few rows at a time so that its
// activations never leave the cache. Each `Pair` is a weight and a bias; an absent norm's are null.
struct Pair {
  const float *weight, *bias;
};
struct Layer {
  Pair before, project, merge, between, expand, contract, after;
};

void score_layer(Int rows, Int tokens, Int width, Int heads, Int head_width, Int hidden,
                 const Layer* layer, const float* x, float* y) {
  const Int inner = heads * head_width, step = 6 * std::max<Int>(1, 40 / tokens);
  const Int max_tokens = step * tokens, wide_size = max_tokens * std::max(3 * inner, 2 * hidden);
  std::vector<Vec> space((wide_size + max_tokens * std::max({inner, hidden, width})) / LANES + 2);
  float *wide = (float*)space.data(), *narrow = (float*)(space.data() + wide_size / LANES + 1);
  for (Int row = 0; row < rows; row += step) {
    const Int count = std::min(step, rows - row), n = count * tokens;
    float* state = y + row * tokens * width;
    auto normed = [&](Pair p, float* to) -> const float* {
      if (p.weight) norm(1, n, width, state, p.weight, p.bias, to);
      return p.weight ? to : state;
    };
    auto apply = [&](Pair p, const float* from, Int in, Int out, float* to) {
      product(n, out, in, {from, in, 1}, {p.weight, out, 1}, p.bias, to, to == state);
    };
    std::copy_n(x + row * tokens * width, n * width, state);
    apply(layer->project, normed(layer->before, narrow), width, 3 * inner, wide);
    attend(1, count, tokens, heads, head_width, wide, nullptr, narrow);
    apply(layer->merge, narrow, inner, width, state);
    apply(layer->expand, normed(layer->between, narrow), width, 2 * hidden, wide);
    reglu(n, hidden, wide, nullptr, narrow);
    apply(layer->contract, narrow, hidden, width, state);
    normed(layer->after, state);
  }
}
}
