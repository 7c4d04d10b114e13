// One SIMD register of floats, through the vector extension of GCC and Clang.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#if defined(__AVX__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
constexpr int LANES = 16, ACROSS = 4;  // ACROSS: registers in a row of a product's tile
#elif defined(__AVX__)
constexpr int LANES = 8, ACROSS = 2;
#elif defined(__aarch64__)
constexpr int LANES = 4, ACROSS = 4;
#else
constexpr int LANES = 4, ACROSS = 2;
#endif

#define INLINE inline __attribute__((always_inline))

using Int = int64_t;
typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t Bits __attribute__((vector_size(4 * LANES)));
constexpr auto EACH_LANE = std::make_integer_sequence<int, LANES>{};

constexpr Int padded(Int count) { return (count + 15) / 16 * 16; }

// Floats that start on a cache line, and are not initialised.
struct Buffer {
  struct alignas(64) Line {
    float values[16];
  };
  std::unique_ptr<Line[]> lines;
  explicit Buffer(Int count) : lines(new Line[padded(count) / 16]) {}
  operator float*() const { return (float*)lines.get(); }
};

static INLINE Vec all(float value) { return value - Vec{}; }

// b, if either is NaN. Where one is a constant, GCC would make a slow blend of the plain expression.
static INLINE Vec larger(Vec a, Vec b) {
#if defined(__AVX512F__)
  return _mm512_max_ps(a, b);
#elif defined(__AVX__)
  return _mm256_max_ps(a, b);
#else
  return a > b ? a : b;
#endif
}

// a * b + c. GCC's tuning for some AMD processors would split the plain expression in a loop.
static INLINE Vec fused(Vec a, Vec b, Vec c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX__) && defined(__FMA__)
  return _mm256_fmadd_ps(a, b, c);
#else
  return a * b + c;
#endif
}

template <int... L>
static INLINE Bits before(Int left, std::integer_sequence<int, L...>) {
  return Bits{L...} < (int32_t)left;
}

// In the last register of a row only `left` floats may exist. The other lanes are read as zeros.
static INLINE Vec only(Vec v, Int left) {
  return left >= LANES ? v : (Vec)((Bits)v & before(left, EACH_LANE));
}

static INLINE Vec load(const float* from, Int left = LANES) {
  Vec v = {};
  if (left >= LANES) return std::memcpy(&v, from, sizeof v), v;
#if defined(__AVX512F__)
  v = _mm512_maskz_loadu_ps((1 << left) - 1, from);
#elif defined(__AVX__)
  v = _mm256_maskload_ps(from, (__m256i)before(left, EACH_LANE));
#else
  for (int l = 0; l < left; l++) v[l] = from[l];
#endif
  return v;
}

static INLINE void store(float* to, Vec v, Int left = LANES) {
  if (left >= LANES) return (void)std::memcpy(to, &v, sizeof v);
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, (1 << left) - 1, v);
#else
  const float* from = (const float*)&v;  // AVX's masked store is very slow on AMD processors
  if (left & 4) std::memcpy(to, from, 16), to += 4, from += 4;
  if (left & 2) std::memcpy(to, from, 8), to += 2, from += 2;
  if (left & 1) *to = *from;
#endif
}

// Calls body(position, floats left) for each register of a row.
template <class Body>
static INLINE void along(Int width, Body body) {
  Int j = 0;
  for (; j + LANES <= width; j += LANES) body(j, std::integral_constant<Int, LANES>{});
  if (j < width) body(j, (width - j) % LANES);
}

template <int... PICK>
static INLINE Vec shuffle(Vec a, Vec b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, PICK...);
#else
  return __builtin_shuffle(a, b, Bits{PICK...});
#endif
}

template <int STEP = LANES / 2, int... L>
static INLINE Vec sum_of_lanes(Vec v, std::integer_sequence<int, L...> lanes) {
  if constexpr (STEP) return sum_of_lanes<STEP / 2>(v + shuffle<(L ^ STEP)...>(v, v), lanes);
  return v;
}

// In every lane, the sum of all lanes.
static INLINE Vec total(Vec v) { return sum_of_lanes(v, EACH_LANE); }

template <int SIDE, int STEP, int... L>
static INLINE void swap_blocks(Vec* rows, std::integer_sequence<int, L...> lanes) {
#pragma GCC unroll 16
  for (int i = 0; i < SIDE; i++) {
    if (i & STEP) continue;
    const Vec a = rows[i], b = rows[i + STEP];
    rows[i] = shuffle<(L & STEP ? LANES + L - STEP : L)...>(a, b);
    rows[i + STEP] = shuffle<(L & STEP ? LANES + L : L + STEP)...>(a, b);
  }
  if constexpr (STEP > 1) swap_blocks<SIDE, STEP / 2>(rows, lanes);
}

// Transposes each square of SIDE registers by SIDE lanes.
template <int SIDE>
static INLINE void transpose(Vec* rows) {
  swap_blocks<SIDE, SIDE / 2>(rows, EACH_LANE);
}

constexpr float LOG2_E = 1.44269504f;

// 2^x for x <= 0, within 2e-7 of its value. It stops at 2^-86, short of the subnormal numbers
// that some processors handle very slowly.
static INLINE Vec power_of_two(Vec x) {
  const float rounder = 12582912.f + 127;  // adding it leaves the exponent in the low bits
  x = larger(all(-86), x);
  const Vec shifted = x + rounder, rest = x - (shifted - rounder);
  Vec series = all(0.00132647239f);
  for (float term : {0.00967151287f, 0.0555073375f, 0.240222421f, 0.693146978f, 1.f})
    series = fused(series, rest, all(term));
  return series * (Vec)((Bits)shifted << 23);
}
