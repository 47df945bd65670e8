// Keys' cubic convolution kernel, whose slope at 1 is `a`.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Returns the weight at a distance `x` from 0 to 2.
template <class A>
TENON_INLINE A cubic_weight(A x, A a) {
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

template <class A>
TENON_INLINE A cubic_slope(A x, A a) {
  return x <= 1 ? (3 * (a + 2) * x - 2 * (a + 3)) * x : (3 * a * x - 10 * a) * x + 8 * a;
}

}  // namespace tenon::kernel
