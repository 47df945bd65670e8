// Special functions that the C library lacks, on one number at a time.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr double kPi = 3.141592653589793;

TENON_INLINE float not_a_number() { return infinity() - infinity(); }

/// Evaluates a polynomial whose coefficients are given from the highest power down.
template <class T, int kCount>
TENON_INLINE T polynomial(T x, const double (&coefficients)[kCount]) {
  if constexpr (kOnHost && kCount > 12) {
    // A core that takes one element at a time waits less for two chains of half the length.
    T sums[2] = {static_cast<T>(coefficients[0]), static_cast<T>(coefficients[1])};
    for (int i = 2; i + 1 < kCount; i += 2) {
      sums[0] = sums[0] * (x * x) + static_cast<T>(coefficients[i]);
      sums[1] = sums[1] * (x * x) + static_cast<T>(coefficients[i + 1]);
    }
    const T joined = sums[0] * x + sums[1];
    return kCount % 2 == 0 ? joined : joined * x + static_cast<T>(coefficients[kCount - 1]);
  }
  T sum = static_cast<T>(coefficients[0]);
  TENON_UNROLL
  for (int i = 1; i < kCount; ++i) sum = sum * x + static_cast<T>(coefficients[i]);
  return sum;
}

/// The rarer functions compute in this type. A CPU's float64 costs it little, unlike a GPU's.
template <class T>
using Working = typename Choose<kOnHost, double, T>::Type;

/// Returns the derivative of log(gamma(x)).
template <class T>
T digamma(T argument) {
  using A = typename Choose<kOnHost, double, T>::Type;
  A x = argument;
  if (x == 0) return static_cast<T>(-1 / x);
  A result = 0;
  if (x < 0) {
    // This is the reflection formula. The tangent stays accurate because it takes only the
    // fraction.
    if (x == trunc(x)) return static_cast<T>(not_a_number());
    result = static_cast<A>(-kPi / tan(kPi * (x - trunc(x))));
    x = 1 - x;
  }
  // psi(x) = psi(x + 1) - 1 / x. The reciprocals add up to their product's derivative over that
  // product.
  A product = 1, slope = 0;
  for (; x < (sizeof(A) == 4 ? 4 : 12); x += 1) {
    slope = slope * x + product;
    product *= x;
  }
  // This is the asymptotic series, whose coefficients are the Bernoulli numbers B(2k) / 2k.
  const A inverse = 1 / x, z = inverse * inverse;
  const A late = A(1. / 252) - z * (A(1. / 240) - z * (A(1. / 132) - z * A(691. / 32760)));
  const A tail = z * (A(1. / 12) - z * (A(1. / 120) - z * late));
  return static_cast<T>(result + (log(x) - slope / product) - (inverse / 2 + tail));
}

/// Starts from Winitzki's approximation, which is within 2e-3, and refines it by Halley's method.
/// Each step triples the correct digits.
template <class T>
T inverse_erf(T argument) {
  const double y = abs(static_cast<double>(argument));
  if (!(y < 1)) return y == 1 ? argument * infinity() : static_cast<T>(not_a_number());
  const double logarithm = log1p(-y * y);
  const double middle = 2 / (kPi * 0.147) + logarithm / 2;
  double x = sqrt(most(sqrt(middle * middle - logarithm / 0.147) - middle, 0.));
  for (int step = 0; step < 3; ++step) {
    const double residual = y < 0.5 ? erf(x) - y : (1 - y) - erfc(x);
    const double newton = residual * exp(x * x) * (sqrt(kPi) / 2);
    x -= newton / (1 + x * newton);
  }
  return static_cast<T>(argument < 0 ? -x : x);
}

/// Returns exp(-|x|) times the modified Bessel function of the first kind, of order 0 or 1.
template <class T>
T scaled_bessel(T argument, T order) {
  const double x = abs(static_cast<double>(argument));
  // The power series serves below 30. From there on, the asymptotic expansion has full precision.
  const bool series = x < 30;
  double term = series && order == 1 ? x / 2 : 1;
  double sum = term;
  for (double k = 1; k < 100 && abs(term) > 1e-17 * sum; ++k) {
    term *= series ? x * x / (4 * k * (k + order))
                   : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    sum += term;
  }
  sum *= series ? exp(-x) : 1 / sqrt(2 * kPi * x);
  return static_cast<T>(order == 1 && argument < 0 ? -sum : sum);
}

}  // namespace tenon::kernel
