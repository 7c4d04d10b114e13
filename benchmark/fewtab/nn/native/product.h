// Matrix products, for matrices small enough to stay in cache.
#pragma once
#include "vectors.h"

struct Matrix {
  const float* data;
  Int down, across = 1;  // strides
  Matrix transposed() const { return {data, across, down}; }
  Matrix from(Int i, Int j) const { return {data + i * down + j * across, down, across}; }
};

// A panel is a part of the right-hand matrix that stays in the first-level cache.
constexpr int DOWN = 6, PANEL = ACROSS * LANES, DEPTH = LANES == 16 ? 144 : 256;

struct Panel {
  Vec values[DEPTH * ACROSS], bias[ACROSS];
  int depth, columns;
};

// ROWS rows of a times a panel that is WIDE registers wide, summed in registers.
template <int ROWS, int WIDE>
static INLINE void tile(Matrix a, const Panel& panel, const float* add, float* c, Int stride) {
  Vec sums[ROWS][WIDE];
#pragma GCC unroll 8
  for (int i = 0; i < ROWS; i++)
#pragma GCC unroll 8
    for (int j = 0; j < WIDE; j++) sums[i][j] = panel.bias[j];

  const float* column = a.data;
  const Vec *b = panel.values, *end = b + panel.depth * ACROSS;
  do {
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++)
#pragma GCC unroll 8
      for (int j = 0; j < WIDE; j++) sums[i][j] = fused(all(column[i * a.down]), b[j], sums[i][j]);
    column += a.across;
  } while ((b += ACROSS) != end);

  auto finish = [&](auto last) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++)
#pragma GCC unroll 8
      for (int j = 0; j < WIDE; j++) {
        const Int at = i * stride + j * LANES, left = j + 1 < WIDE ? LANES : last;
        store(c + at, add ? sums[i][j] + load(add + at, left) : sums[i][j], left);
      }
  };
  if (panel.columns == WIDE * LANES) return finish(std::integral_constant<int, LANES>{});
  finish(panel.columns % LANES);
}

template <int WIDE>
static void tiles(Int rows, Matrix a, const Panel& panel, const float* add, float* c, Int stride) {
  Int i = 0;
  auto each = [&](auto step) __attribute__((always_inline)) {
    for (; i + step <= rows; i += step)
      tile<step, WIDE>(a.from(i, 0), panel, add ? add + i * stride : add, c + i * stride, stride);
  };
  each(std::integral_constant<int, DOWN>{});
  each(std::integral_constant<int, 2>{});
  each(std::integral_constant<int, 1>{});
}

// Copy a part of b into whole registers, padded with zeros.
static inline void pack(Matrix b, Panel& panel) {
  const int depth = panel.depth;
  along(panel.columns, [&](Int j, auto columns) {
    const float* from = b.from(0, j).data;
    Vec* to = panel.values + j / LANES;
    if (b.across == 1) {
      for (int k = 0; k < depth; k++) to[k * ACROSS] = load(from + k * b.down, columns);
      return;
    }
    along(depth, [&](Int k, auto left) {  // b is a transpose, so its columns are contiguous
      Vec square[LANES];
#pragma GCC unroll 16
      for (int l = 0; l < LANES; l++)
        square[l] = l < columns ? load(from + l * b.across + k, left) : Vec{};
      transpose<LANES>(square);
#pragma GCC unroll 16
      for (int l = 0; l < LANES; l++) to[(k + l) * ACROSS] = square[l];
    });
  });
}

// c (m, n) = a (m, k) b (k, n) + bias (n) + add (m, n). The last two may be null, and `add` may
// be c. The rows of both are `stride` apart.
static void product(Int m, Int n, Int k, Matrix a, Matrix b, const float* bias, const float* add,
                    float* c, Int stride) {
  static constexpr decltype(&tiles<1>) by_width[] = {tiles<1>, tiles<2>, tiles<std::min(3, ACROSS)>,
                                                     tiles<ACROSS>};
  const Int parts = (k + DEPTH - 1) / DEPTH, depth = (k + parts - 1) / parts;
  Panel panel;
  for (Int step = 0; step < k; step += depth, bias = nullptr, add = c)
    for (Int j = 0; j < n; j += PANEL) {
      panel.depth = std::min(depth, k - step), panel.columns = std::min<Int>(PANEL, n - j);
      along(panel.columns, [&](Int at, auto left) {
        panel.bias[at / LANES] = bias ? load(bias + j + at, left) : Vec{};
      });
      pack(b.from(step, j), panel);
      by_width[(panel.columns - 1) / LANES](m, a.from(0, step), panel, add ? add + j : add, c + j,
                                            stride);
    }
}
