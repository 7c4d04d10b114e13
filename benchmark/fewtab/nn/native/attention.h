// Attention with narrow heads. Each lane of a register works on its own pair of row and head.
#pragma once
#include "vectors.h"

// Heads are moved between memory and lanes in squares of this side.
constexpr int SIDE = std::min(LANES, 8);

static INLINE Vec load_side(const float* from, const Int* lanes) {
#if defined(__AVX512F__)
  const __m512d low = _mm512_castpd256_pd512(_mm256_loadu_pd((const double*)(from + lanes[0])));
  return (Vec)_mm512_insertf64x4(low, _mm256_loadu_pd((const double*)(from + lanes[SIDE])), 1);
#else
  return load(from + lanes[0]);
#endif
}

static INLINE void store_side(float* to, const Int* lanes, Vec v) {
#if defined(__AVX512F__)
  _mm256_storeu_pd((double*)(to + lanes[0]), _mm512_castpd512_pd256((__m512d)v));
  _mm256_storeu_pd((double*)(to + lanes[SIDE]), _mm512_extractf64x4_pd((__m512d)v, 1));
#else
  store(to + lanes[0], v);
#endif
}

// FIXED is the width of a head where that is known when compiling, and else 0.
template <int FIXED>
struct Attention {
  static constexpr int WIDEST = FIXED ? FIXED : 64, QUERIES = 8;
  const Int tokens, heads, given_width;
  const Buffer space{tokens * (7 * width() + 2 * QUERIES) * LANES};

  Int width() const { return FIXED ? FIXED : given_width; }
  Vec* part(int i) const { return (Vec*)(float*)space + i * tokens * width(); }

  // Where each lane's pair starts in (rows, tokens, parts, heads, width). Lanes past the last
  // pair repeat it, and are never stored.
  void locate(Int first, Int pairs, Int parts, Int* lanes) const {
    for (int l = 0; l < LANES; l++) {
      const uint32_t pair = std::min(first + l, pairs - 1), row = pair / (uint32_t)heads;
      lanes[l] = ((row * tokens * parts - row) * heads + pair) * width();
    }
  }

  // Calls body(position in memory, position in (parts, tokens, width) registers) for each head.
  template <class Body>
  INLINE void each_head(Int parts, Body body) const {
    const Int T = tokens, w = width(), inner = heads * w;
    for (Int t = 0; t < T; t++)
      for (Int part = 0; part < parts; part++) body((t * parts + part) * inner, (part * T + t) * w);
  }

  void gather(const float* from, Int first, Int pairs, Int parts, Vec* to) const {
    Int lanes[LANES], w = width();
    locate(first, pairs, parts, lanes);
    each_head(parts, [&](Int at, Int place) {
      Int d = 0;
      for (; d + SIDE <= w; d += SIDE) {
        Vec square[SIDE];
#pragma GCC unroll 8
        for (int l = 0; l < SIDE; l++) square[l] = load_side(from + at + d, lanes + l);
        transpose<SIDE>(square);
#pragma GCC unroll 8
        for (int l = 0; l < SIDE; l++) to[place + d + l] = square[l];
      }
      for (; d < w; d++)
        for (int l = 0; l < LANES; l++) to[place + d][l] = from[at + lanes[l] + d];
    });
  }

  void scatter(const Vec* from, Int first, Int pairs, Int parts, float* to) const {
    Int lanes[LANES], w = width();
    locate(first, pairs, parts, lanes);
    const int used = std::min<Int>(LANES, pairs - first);
    each_head(parts, [&](Int at, Int place) {
      Int d = 0;
      for (; used == LANES && d + SIDE <= w; d += SIDE) {
        Vec square[SIDE];
#pragma GCC unroll 8
        for (int l = 0; l < SIDE; l++) square[l] = from[place + d + l];
        transpose<SIDE>(square);
#pragma GCC unroll 8
        for (int l = 0; l < SIDE; l++) store_side(to + at + d, lanes + l, square[l]);
      }
      for (; d < w; d++)
        for (int l = 0; l < used; l++) to[at + lanes[l] + d] = from[place + d][l];
    });
  }

  INLINE Vec dot(const Vec* a, const Vec* b) const {
    Vec sum = a[0] * b[0];
    for (Int d = 1; d < width(); d++) sum = fused(a[d], b[d], sum);
    return sum;
  }

  INLINE void add(Vec* to, Vec factor, const Vec* from) const {
    for (Int d = 0; d < width(); d++) to[d] = fused(factor, from[d], to[d]);
  }

  INLINE void scaled(Vec* to, Vec factor, const Vec* from) const {
    for (Int d = 0; d < width(); d++) to[d] = factor * from[d];
  }

  // Leaves a query's softmax in p, but for the factor that it returns.
  INLINE Vec softmax(Int T, const Vec* q, const Vec* k, Vec* p) const {
    Vec query[WIDEST], top = all(-INFINITY), sum = {};
    scaled(query, all(LOG2_E / std::sqrt((float)width())), q);
    for (Int j = 0; j < T; j++) top = larger(top, p[j] = dot(query, k + j * width()));
    for (Int j = 0; j < T; j++) sum += p[j] = power_of_two(p[j] - top);
    return 1 / sum;
  }

  // The sum of `count` heads, each times its weight.
  INLINE void mix(Int count, const Vec* weights, Int stride, const Vec* from, Vec* sum) const {
    scaled(sum, weights[0], from);
    for (Int j = 1; j < count; j++) add(sum, weights[j * stride], from + j * width());
  }

  // Dropout's factors are (pairs / 16, tokens, tokens, 16), whatever the registers' width.
  const float* factors(const float* mask, Int first, Int i) const {
    return mask ? mask + (first / 16 * tokens + i) * tokens * 16 + first % 16 : mask;
  }

  void forward(Int rows, const float* qkv, const float* mask, float* y) const {
    const Int T = tokens, w = width(), pairs = rows * heads;
    Vec *q = part(0), *k = part(1), *v = part(2), *p = part(3);
    for (Int first = 0; first < pairs; first += LANES) {
      gather(qkv, first, pairs, 3, q);
      for (Int i = 0; i < T; i++) {
        Vec factor = softmax(T, q + i * w, k, p), sum[WIDEST];
        if (const float* kept = factors(mask, first, i))
          for (Int j = 0; j < T; j++) p[j] *= load(kept + 16 * j);
        mix(T, p, 1, v, sum);
        scaled(q + i * w, factor, sum);
      }
      scatter(q, first, pairs, 1, y);
    }
  }

  // The softmax is computed again, which is quicker than keeping it. Keys and values get the
  // gradients of several queries at once, which saves most of the stores.
  void backward(Int rows, const float* qkv, const float* mask, const float* dy, float* dqkv) const {
    const Int T = tokens, w = width(), pairs = rows * heads;
    const float scale = 1 / std::sqrt((float)w);
    Vec *q = part(0), *k = part(1), *v = part(2), *dout = part(3);
    Vec *dq = part(4), *dk = part(5), *dv = part(6), *weights = part(7), *dscores = weights + QUERIES * T;
    for (Int first = 0; first < pairs; first += LANES) {
      gather(qkv, first, pairs, 3, q);
      gather(dy, first, pairs, 1, dout);
      std::fill_n(dk, 2 * T * w, Vec{});
      for (Int start = 0; start < T; start += QUERIES) {
        const Int count = std::min<Int>(QUERIES, T - start);
        for (Int i = start; i < start + count; i++) {
          Vec *p = weights + (i - start) * T, *ds = dscores + (i - start) * T;
          Vec factor = softmax(T, q + i * w, k, p), mean = {}, head[WIDEST];
          const float* kept = factors(mask, first, i);
          scaled(head, all(scale), dout + i * w);
          for (Int j = 0; j < T; j++) {
            const Vec d = dot(head, v + j * w);
            mean = fused(p[j] *= factor, ds[j] = kept ? d * load(kept + 16 * j) : d, mean);
          }
          for (Int j = 0; j < T; j++) {
            ds[j] = p[j] * (ds[j] - mean);
            if (kept) p[j] *= load(kept + 16 * j);
          }
          mix(T, ds, 1, k, head);
          scaled(dq + i * w, all(1), head);
        }
        for (Int j = 0; j < T; j++) {
          Vec head[WIDEST];
          mix(count, dscores + j, T, q + start * w, head);
          add(dk + j * w, all(1), head);
          mix(count, weights + j, T, dout + start * w, head);
          add(dv + j * w, all(1), head);
        }
      }
      scatter(dq, first, pairs, 3, dqkv);
    }
  }
};

template <class Use>
static INLINE void with_attention(Int tokens, Int heads, Int width, Use use) {
  if (width == 8) return use(Attention<8>{tokens, heads, width});
  if (width == 16) return use(Attention<16>{tokens, heads, width});
  use(Attention<0>{tokens, heads, width});
}
