// The classical orthogonal polynomials, in float64. The degree n is cut to a whole number, and a
// negative one gives 0.
#pragma once

#include "native/portable/special.h"

namespace tenon::kernel {

/// A recurrence takes a step for each degree, so a larger one gives NaN instead of taking hours.
constexpr double kLargestDegree = 1 << 20;

/// Starts from 1 and `first`. step(k, p[k], p[k - 1]) returns p[k + 1].
template <class Step>
TENON_INLINE double by_recurrence(double n, double first, Step step) {
  if (!(n >= 1)) return n > -1 ? 1 : 0;
  if (n > kLargestDegree) return not_a_number();
  double earlier = 1, last = first;
  double k = 1;
  // Only a long recurrence gains by stopping at NaN.
  for (int left = static_cast<int>(n) - 1; left > 0 && (left < 64 || !is_nan(last)); --left, ++k) {
    const double next = step(k, last, earlier);
    earlier = last;
    last = next;
  }
  return last;
}

/// The four kinds differ only in their polynomial of degree 1.
TENON_NOINLINE inline double chebyshev(double x, double n, double first) {
  if (!(n > 64 && abs(x) <= 1))
    return by_recurrence(n, first, [&](double, double p, double q) { return 2 * x * p - q; });
  const double degree = floor(n), angle = acos(x), at_end = pow(x, degree - 1);
  if (abs(x) == 1) return at_end * (x + (first - x) * degree);
  return cos(degree * angle) + (first - x) * sin(degree * angle) / sin(angle);
}

TENON_INLINE double chebyshev_t(double x, double n) { return chebyshev(x, n, x); }
TENON_INLINE double chebyshev_u(double x, double n) { return chebyshev(x, n, 2 * x); }
TENON_INLINE double chebyshev_v(double x, double n) { return chebyshev(x, n, 2 * x - 1); }
TENON_INLINE double chebyshev_w(double x, double n) { return chebyshev(x, n, 2 * x + 1); }

TENON_INLINE double hermite_h(double x, double n) {
  return by_recurrence(n, 2 * x, [&](double k, double p, double q) { return 2 * (x * p - k * q); });
}

TENON_INLINE double hermite_he(double x, double n) {
  return by_recurrence(n, x, [&](double k, double p, double q) { return x * p - k * q; });
}

TENON_NOINLINE inline double laguerre(double x, double n) {
  return by_recurrence(n, 1 - x, [&](double k, double p, double q) {
    return ((2 * k + 1 - x) * p - k * q) / (k + 1);
  });
}

TENON_NOINLINE inline double legendre(double x, double n) {
  return by_recurrence(
      n, x, [&](double k, double p, double q) { return ((2 * k + 1) * x * p - k * q) / (k + 1); });
}

}  // namespace tenon::kernel
