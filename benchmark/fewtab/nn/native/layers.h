// One model's linear layer and LayerNorm, on rows that are in the cache.
#pragma once
#include "product.h"

// A layer's tensors for all models. Any may be null: it is absent, or needs no gradient.
struct Parameters {
  float *weight, *bias, *dweight, *dbias;

  // One model's, with its gradients set to zero.
  Parameters of(Int model, Int weights, Int biases) const {
    auto at = [&](float* first, Int size) { return first ? first + model * size : first; };
    const Parameters p{at(weight, weights), at(bias, biases), at(dweight, weights), at(dbias, biases)};
    if (dweight) std::fill_n(p.dweight, weights, 0.f);
    if (dbias) std::fill_n(p.dbias, biases, 0.f);
    return p;
  }
};

static INLINE void increase(float* to, Vec by, Int left) { store(to, load(to, left) + by, left); }

struct Linear : Parameters {
  const Int in, out;

  Linear(const Parameters& all, Int model, Int in, Int out)
      : Parameters(all.of(model, in * out, out)), in(in), out(out) {}

  // y = x W + bias + add, where the rows of y and of `add` are `stride` apart.
  void forward(Int rows, Matrix x, const float* add, float* y, Int stride) const {
    product(rows, out, in, x, {weight, out}, bias, add, y, stride);
  }

  // Adds to the parameters' gradients. Unless it is null, dx = dy W' + add.
  void backward(Int rows, Matrix x, Matrix dy, const float* add, float* dx, Int stride) const {
    if (dweight) product(in, out, rows, x.transposed(), dy, nullptr, dweight, dweight, out);
    if (dbias)
      along(out, [&](Int j, auto left) {
        Vec even = {}, odd = {};
        for (Int i = 0; i < rows; i += 2) even += load(dy.from(i, j).data, left);
        for (Int i = 1; i < rows; i += 2) odd += load(dy.from(i, j).data, left);
        increase(dbias + j, even + odd, left);
      });
    if (dx) product(rows, in, out, dy, Matrix{weight, out}.transposed(), nullptr, add, dx, stride);
  }
};

// Rows are contiguous. Without a weight it is the identity.
struct Norm : Parameters {
  const Int width;

  Norm(const Parameters& all, Int model, Int width)
      : Parameters(all.of(model, width, width)), width(width) {}

  // Returns y, or as the identity x.
  const float* forward(Int rows, const float* x, float* y) const {
    if (!weight) return x;
    const float *gain = weight, *shift = bias;
    each_row(rows, x, [=](Int at, Int width, Vec mean, Vec scale) {
      along(width, [&](Int j, auto left) {
        const Vec normal = (load(x + at + j, left) - mean) * scale;
        store(y + at + j, fused(normal, load(gain + j, left), load(shift + j, left)), left);
      });
    });
    return y;
  }

  // Adds to the parameters' gradients, and gives dx + add. `add` may be null, and dx may be dy.
  void backward(Int rows, const float* x, const float* dy, const float* add, float* dx) const {
    const Parameters p = *this;
    each_row(rows, x, [=](Int at, Int width, Vec mean, Vec scale) {
      Vec level = {}, slope = {};
      along(width, [&](Int j, auto left) {
        const Vec normal = (load(x + at + j, left) - mean) * scale, d = load(dy + at + j, left);
        const Vec gained = d * load(p.weight + j, left);
        level += gained, slope = fused(gained, normal, slope);
        if (p.dweight) increase(p.dweight + j, d * normal, left);
        if (p.dbias) increase(p.dbias + j, d, left);
      });
      level = total(level) * (1.f / width), slope = total(slope) * (1.f / width) * scale;
      along(width, [&](Int j, auto left) {
        const Vec gained = load(dy + at + j, left) * load(p.weight + j, left);
        const Vec d = scale * (gained - level - (load(x + at + j, left) - mean) * slope);
        store(dx + at + j, add ? d + load(add + at + j, left) : d, left);
      });
    });
  }

 private:
  // The moments of several rows come first, so that the processor overlaps their long sums.
  template <class Body>
  INLINE void each_row(Int rows, const float* x, Body body) const {
    const Int w = width;
    for (Int first = 0; first < rows; first += LANES) {
      const int count = std::min<Int>(LANES, rows - first);
      float means[LANES], scales[LANES] = {};
      for (int i = 0; i < count; i++) {
        Vec sum = {};
        along(w, [&](Int j, auto left) { sum += load(x + (first + i) * w + j, left); });
        means[i] = total(sum)[0] / w;
      }
      for (int i = 0; i < count; i++) {
        Vec squares = {};
        along(w, [&](Int j, auto left) {
          const Vec centred = only(load(x + (first + i) * w + j, left) - means[i], left);
          squares = fused(centred, centred, squares);
        });
        scales[i] = total(squares)[0];
      }
      for (float& scale : scales) scale = 1 / std::sqrt(scale / w + 1e-5f);
      for (int i = 0; i < count; i++) body((first + i) * w, w, all(means[i]), all(scales[i]));
    }
  }
};
