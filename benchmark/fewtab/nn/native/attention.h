// Attention with narrow heads. Each lane of a register works on its own pair of row and head.
#pragma once
#include "vectors.h"

// FIXED is the width of a head where that is known when compiling, and else 0.
template <int FIXED>
struct Attention {
  const Int rows, tokens, heads, given_width;
  std::vector<Vec> space = std::vector<Vec>(tokens * (7 * width() + 2));
  Vec *q = part(0), *k = part(1), *v = part(2), *out = part(3);
  Vec *dq = part(4), *dk = part(5), *dv = part(6), *p = part(7), *dp = p + tokens;
  Int row[LANES] = {}, head[LANES] = {};
  int used = 0;

  Int width() const { return FIXED ? FIXED : given_width; }
  Vec* part(int i) { return space.data() + i * tokens * width(); }

  void choose(Int first) {
    used = std::min<Int>(LANES, rows * heads - first);
    for (int l = 0; l < LANES; l++) {
      const Int pair = first + std::min(l, used - 1);
      row[l] = pair / heads, head[l] = pair % heads;
    }
  }

  Int offset(int lane, Int parts) const {
    return (row[lane] * tokens * parts * heads + head[lane]) * width();
  }

  // From (rows, tokens, parts, heads, width) to (parts, tokens, width) registers.
  void gather(const float* from, Int parts, Vec* to) const {
    const Int w = width();
    float by_lane[LANES * (FIXED ? FIXED : 64)];
    for (Int t = 0; t < tokens; t++)
      for (Int part = 0; part < parts; part++) {
        const float* at = from + (t * parts + part) * heads * w;
        float* transposed = (float*)(to + (part * tokens + t) * w);
        for (int l = 0; l < LANES; l++) std::memcpy(by_lane + l * w, at + offset(l, parts), 4 * w);
#pragma omp simd
        for (int l = 0; l < LANES; l++)
#pragma GCC unroll 16
          for (Int d = 0; d < w; d++) transposed[d * LANES + l] = by_lane[l * w + d];
      }
  }

  void scatter(const Vec* from, Int parts, float* to) const {
    const Int w = width();
    float by_lane[LANES * (FIXED ? FIXED : 64)];
    for (Int t = 0; t < tokens; t++)
      for (Int part = 0; part < parts; part++) {
        float* at = to + (t * parts + part) * heads * w;
        const float* transposed = (const float*)(from + (part * tokens + t) * w);
#pragma omp simd
        for (int l = 0; l < LANES; l++)
#pragma GCC unroll 16
          for (Int d = 0; d < w; d++) by_lane[l * w + d] = transposed[d * LANES + l];
        for (int l = 0; l < used; l++) std::memcpy(at + offset(l, parts), by_lane + l * w, 4 * w);
      }
  }

  Vec dot(const Vec* a, const Vec* b) const {
    Vec sum = a[0] * b[0];
    for (Int d = 1; d < width(); d++) sum += a[d] * b[d];
    return sum;
  }

  void add(Vec* __restrict to, Vec factor, const Vec* __restrict from) const {
    for (Int d = 0; d < width(); d++) to[d] += factor * from[d];
  }

  // Leaves query i's softmax in p, but for the factor that it returns.
  Vec softmax(Int i) {
    const float scale = 1 / std::sqrt((float)width());
    Vec top = Vec{} - INFINITY, total = {};
    for (Int j = 0; j < tokens; j++) top = larger(top, p[j] = dot(q + i * width(), k + j * width()));
    for (Int j = 0; j < tokens; j++) total += p[j] = exponential((p[j] - top) * scale);
    return 1 / total;
  }

  // Dropout's factors are (pairs / 16, tokens, tokens, 16), whatever the registers' width.
  Vec kept(const float* mask, Int first, Int i, Int j) const {
    if (!mask) return Vec{} + 1;
    return load(mask + ((first / 16 * tokens + i) * tokens + j) * 16 + first % 16);
  }

  void forward(const float* qkv, const float* mask, float* y) {
    const Int w = width();
    for (Int first = 0; first < rows * heads; first += LANES) {
      choose(first);
      gather(qkv, 3, q);
      for (Int i = 0; i < tokens; i++) {
        Vec factor = softmax(i), sum[FIXED ? FIXED : 64];
        std::fill_n(sum, w, Vec{});
        for (Int j = 0; j < tokens; j++) add(sum, p[j] * kept(mask, first, i, j), v + j * w);
        for (Int d = 0; d < w; d++) out[i * w + d] = sum[d] * factor;
      }
      scatter(out, 1, y);
    }
  }

  // The softmax is computed again, which is quicker than keeping it.
  void backward(const float* qkv, const float* mask, const float* dy, float* dqkv) {
    const Int w = width();
    const float scale = 1 / std::sqrt((float)w);
    for (Int first = 0; first < rows * heads; first += LANES) {
      choose(first);
      gather(qkv, 3, q);
      gather(dy, 1, out);
      std::fill_n(dk, 2 * tokens * w, Vec{});
      for (Int i = 0; i < tokens; i++) {
        Vec factor = softmax(i), mean = {}, sum[FIXED ? FIXED : 64];
        std::fill_n(sum, w, Vec{});
        for (Int j = 0; j < tokens; j++) {
          const Vec keep = kept(mask, first, i, j), weight = p[j] *= factor;
          mean += weight * (dp[j] = keep * dot(out + i * w, v + j * w));
          add(dv + j * w, weight * keep, out + i * w);
        }
        for (Int j = 0; j < tokens; j++) {
          const Vec score = p[j] * (dp[j] - mean) * scale;
          add(sum, score, k + j * w);
          add(dk + j * w, score, q + i * w);
        }
        std::copy_n(sum, w, dq + i * w);
      }
      scatter(dq, 3, dqkv);
    }
  }
};

template <class Use>
void with_attention(Int rows, Int tokens, Int heads, Int width, Use use) {
  if (width == 8) return use(Attention<8>{rows, tokens, heads, width});
  if (width == 16) return use(Attention<16>{rows, tokens, heads, width});
  use(Attention<0>{rows, tokens, heads, width});
}
