// The activation functions, each with its derivative.
#pragma once
#include "vectors.h"

struct Activated {
  Vec value, slope;
};

// x times the normal distribution function, whose tail is formula 7.1.26 of Abramowitz and Stegun.
struct Gelu {
  INLINE Activated operator()(Vec x) const {
    const Vec bell = power_of_two(x * x * (-LOG2_E / 2));
    const Vec t = 1 / fused((Vec)((Bits)x & INT32_MAX), all(0.3275911f * 0.70710678f), all(1));
    Vec series = all(1.061405429f / 2);
    for (float term : {-1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f})
      series = fused(series, t, all(term / 2));
    const Vec tail = series * t * bell, below = x < 0 ? tail : 1 - tail;
    return {x * below, fused(x * 0.39894228f, bell, below)};
  }
};

struct Relu {
  INLINE Activated operator()(Vec x) const { return {larger(Vec{}, x), x > 0 ? all(1) : Vec{}}; }
};

struct LeakyRelu {
  INLINE Activated operator()(Vec x) const {
    const Vec slope = x > 0 ? all(1) : all(0.01f);
    return {x * slope, slope};
  }
};

struct Selu {
  INLINE Activated operator()(Vec x) const {
    const float scale = 1.05070099f, floor = 1.75809934f;
    const Vec curve = floor * power_of_two((x > 0 ? Vec{} : x) * LOG2_E);
    return {x > 0 ? scale * x : curve - floor, x > 0 ? all(scale) : curve};
  }
};

// In the order of ACTIVATIONS in operations.py.
template <class Use>
static INLINE void with_activation(Int kind, Use use) {
  if (kind == 0) return use(Relu{});
  if (kind == 1) return use(Gelu{});
  if (kind == 2) return use(Selu{});
  use(LeakyRelu{});
}
