// One SIMD register of floats, through the vector extension of GCC and Clang.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#if defined(__AVX512F__)
#include <immintrin.h>
constexpr int LANES = 16, ACROSS = 4;  // ACROSS: registers in a row of a product's tile
#elif defined(__AVX__)
constexpr int LANES = 8, ACROSS = 2;
#elif defined(__aarch64__)
constexpr int LANES = 4, ACROSS = 4;
#else
constexpr int LANES = 4, ACROSS = 2;
#endif

using Int = int64_t;
typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t Bits __attribute__((vector_size(4 * LANES)));

static inline Vec load(const float* from) {
  Vec v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

static inline void store(float* to, Vec v) { std::memcpy(to, &v, sizeof v); }

// The same for the last register of a row, of which only `left` floats may exist.
#if defined(__AVX512F__)
static inline __mmask16 first(Int left) { return (1 << std::min<Int>(left, LANES)) - 1; }
static inline Vec load(const float* from, Int left) { return _mm512_maskz_loadu_ps(first(left), from); }
static inline void store(float* to, Vec v, Int left) { _mm512_mask_storeu_ps(to, first(left), v); }
#else
static inline Vec load(const float* from, Int left) {
  if (left >= LANES) return load(from);
  Vec v = {};
  std::memcpy(&v, from, left * sizeof(float));
  return v;
}
static inline void store(float* to, Vec v, Int left) {
  if (left >= LANES) return store(to, v);
  std::memcpy(to, &v, left * sizeof(float));
}
#endif

static inline Vec larger(Vec a, Vec b) { return a > b ? a : b; }

// From (LANES, WIDTH) floats to WIDTH registers, `stride` apart. Compilers make shuffles of it.
template <int WIDTH>
static inline void transpose(const float* __restrict from, Vec* __restrict to, int stride) {
#pragma omp simd
  for (int l = 0; l < LANES; l++)
#pragma GCC unroll 16
    for (int d = 0; d < WIDTH; d++) ((float*)to)[d * stride * LANES + l] = from[l * WIDTH + d];
}

// e^x for x <= 0, as 2^n times a Taylor series of the rest. It stops at e^-60, short of the
// subnormal numbers that some processors handle very slowly.
static inline Vec exponential(Vec x) {
  const float rounder = 12582912.f;  // adding 1.5 * 2^23 leaves a whole number in the low bits
  x = larger(Vec{} - 60.f, x);
  Vec shifted = x * 1.44269504f + rounder, n = shifted - rounder;
  Vec r = x - n * 0.693359375f + n * 2.12194440e-4f;
  Vec series = r * (1.f / 720) + 1.f / 120;
  for (float term : {1.f / 24, 1.f / 6, 0.5f, 1.f, 1.f}) series = series * r + term;
  return series * (Vec)((((Bits)shifted & 511) + 127) << 23);
}
