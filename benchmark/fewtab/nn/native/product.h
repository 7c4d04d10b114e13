// Matrix products, for matrices small enough to stay in cache.
#pragma once
#include "vectors.h"

struct Matrix {
  const float* data;
  Int down, across;  // strides
  Matrix transposed() const { return {data, across, down}; }
  Matrix from(Int i, Int j) const { return {data + i * down + j * across, down, across}; }
};

constexpr int DOWN = 6, DEPTH = 128, PANEL = ACROSS * LANES;

// Up to DOWN rows of a times a panel, summed in registers.
template <int WIDE>
static inline void tile(Matrix a, int rows, const Vec* panel, int depth, int columns, const Vec* bias,
                 bool add, float* c, Int stride) {
  Vec sums[DOWN][WIDE];
  const float* row[DOWN];
#pragma GCC unroll 8
  for (int i = 0; i < DOWN; i++) {
    row[i] = a.data + std::min(i, rows - 1) * a.down;
#pragma GCC unroll 8
    for (int j = 0; j < WIDE; j++) sums[i][j] = bias[j];
  }
  for (int k = 0; k < depth; k++)
#pragma GCC unroll 8
    for (int i = 0; i < DOWN; i++)
#pragma GCC unroll 8
      for (int j = 0; j < WIDE; j++) sums[i][j] += row[i][k * a.across] * panel[k * ACROSS + j];

#pragma GCC unroll 8
  for (int i = 0; i < DOWN; i++)
#pragma GCC unroll 8
    for (int j = 0; j < WIDE; j++) {
      if (i >= rows) return;
      float* to = c + i * stride + j * LANES;
      const Int left = j + 1 < WIDE ? LANES : columns - j * LANES;
      store(to, add ? sums[i][j] + load(to, left) : sums[i][j], left);
    }
}

// Copy a part of b into whole registers, padded with zeros.
static inline void pack(Matrix b, int depth, int columns, Vec* panel) {
  for (int j = 0; j < columns; j += LANES) {
    const float* from = b.from(0, j).data;
    Vec* to = panel + j / LANES;
    if (b.across == 1) {
      for (int k = 0; k < depth; k++) to[k * ACROSS] = load(from + k * b.down, columns - j);
      continue;
    }
    for (int k = 0; k < depth; k += LANES) {  // b is a transpose, so its columns are contiguous
      Vec square[LANES];
      for (int l = 0; l < LANES; l++)
        square[l] = j + l < columns ? load(from + l * b.across + k, depth - k) : Vec{};
      transpose<LANES>((const float*)square, to + k * ACROSS, ACROSS);
    }
  }
}

// c (m, n) = a (m, k) b (k, n) + bias (n), plus what c held if `add`. The bias may be null.
static inline void product(Int m, Int n, Int k, Matrix a, Matrix b, const float* bias, float* c, bool add) {
  static constexpr decltype(&tile<1>) tiles[] = {tile<1>, tile<2>, tile<3>, tile<4>};
  Vec panel[DEPTH * ACROSS];
  for (Int step = 0; step < k; step += DEPTH)
    for (Int j = 0; j < n; j += PANEL) {
      const int depth = std::min<Int>(DEPTH, k - step), columns = std::min<Int>(PANEL, n - j);
      Vec start[ACROSS] = {};
      if (bias && !step) std::memcpy(start, bias + j, columns * sizeof(float));
      pack(b.from(step, j), depth, columns, panel);
      for (Int i = 0; i < m; i += DOWN)
        tiles[(columns - 1) / LANES](a.from(i, step), std::min<Int>(DOWN, m - i), panel, depth,
                                     columns, start, add || step, c + i * n + j, n);
    }
}
