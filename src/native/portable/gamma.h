// The zeta, polygamma and incomplete gamma functions.
#pragma once

#include "native/portable/special.h"

namespace tenon::kernel {

/// Returns base^-exponent. A small whole exponent takes a few products, where pow() is slow.
template <class T>
TENON_INLINE T inverse_power(T base, T exponent) {
  if (exponent != floor(exponent) || exponent > 64) return pow(base, -exponent);
  T result = 1;
  base = 1 / base;
  for (auto left = static_cast<int>(exponent); left > 0; left /= 2, base *= base) {
    if (left % 2 == 1) result *= base;
  }
  return result;
}

/// Sums (q + k)^-s over all k from 0, for a positive q. After the first terms, it takes the formula
/// of Euler and Maclaurin, whose coefficients are the Bernoulli numbers B(2j) / (2j)!.
template <class T>
TENON_NOINLINE T power_series(T s, T q) {
  T sum = 0;
  for (; q < (sizeof(T) == 4 ? 3 : 8) + s / 2; q += 1) {
    const T term = inverse_power(q, s);
    sum += term;
    if (!(term > T(sizeof(T) == 4 ? 1e-9 : 1e-17) * sum)) return sum;
  }
  constexpr double kCoefficients[] = {1. / 12,
                                      -1. / 720,
                                      1. / 30240,
                                      -1. / 1209600,
                                      1. / 47900160,
                                      -691. / 1307674368000,
                                      1. / 74724249600,
                                      -3.3896802963225827e-13,
                                      8.586062056277845e-15,
                                      -2.174868698558062e-16};
  const T inverse = 1 / q;
  T tail = q / (s - 1) + T(0.5), factor = s * inverse, next = s + 1;
  TENON_UNROLL
  for (const double coefficient : kCoefficients) {
    tail += static_cast<T>(coefficient) * factor;
    factor *= next * (next + 1) * inverse * inverse;
    next += 2;
  }
  const T first = inverse_power(q, s);
  return first == 0 ? sum : sum + first * tail;
}

/// This is Hurwitz's zeta function. A negative q needs a whole s.
TENON_NOINLINE inline double zeta_of_any(double s, double q) {
  if (s == 1) return infinity();
  if (!(s > 1) || is_nan(q)) return not_a_number();
  if (q > 0) return power_series(s, q);
  if (q == floor(q)) return infinity();
  if (s != floor(s)) return not_a_number();
  // The negative terms are the difference of two series.
  const double fraction = q - floor(q);
  const double negatives = power_series(s, 1 - fraction) - power_series(s, 1 - q);
  return power_series(s, fraction) + (fmod(s, 2) == 0 ? negatives : -negatives);
}

template <class T>
TENON_INLINE Working<T> zeta(T s, T q) {
  return s > 1 && q > 0 ? power_series<Working<T>>(s, q) : zeta_of_any(s, q);
}

/// Returns the nth derivative of digamma, for a positive n. Only a low one is in float32's range.
template <class T>
TENON_INLINE double polygamma(T n, T x) {
  double factor = -1;
  for (int k = 1; k <= least(n, T(172)); ++k) factor *= -k;
  return (n > 172 && fmod(n, T(2)) == 1 ? -factor : factor) *
         (n <= 3 ? zeta(n + 1, x) : zeta_of_any(n + 1, x));
}

/// Returns the regularised incomplete gamma function, or with `is_upper` its complement. With
/// `is_single`, the expansions stop at the precision of float32.
TENON_NOINLINE inline double incomplete_gamma(double a, double x, bool is_upper, bool is_single) {
  const bool is_zero = x == 0 || a == infinity(), is_one = a == 0 || x == infinity();
  if (!(a >= 0 && x >= 0) || (is_zero && is_one)) return not_a_number();
  if (is_zero || is_one) return is_one != is_upper ? 1 : 0;

  // The factor is x^a e^-x / gamma(a). For a large a, Stirling's series avoids its cancellation.
  const double excess = (x - a) / a;
  const double gap = abs(excess) < 0.01 ? excess * excess *
                                              polynomial(-excess, {1. / 9, 1. / 8, 1. / 7, 1. / 6,
                                                                   1. / 5, 1. / 4, 1. / 3, 1. / 2})
                     : a < 20 ? 0
                              : excess - log(x / a);
  const double stirling =
      polynomial(1 / (a * a), {1. / 1188, -1. / 1680, 1. / 1260, -1. / 360, 1. / 12});
  const double factor =
      a < 20 ? exp(a * log(x) - x - lgamma(a)) : sqrt(a / (2 * kPi)) * exp(-a * gap - stirling / a);
  if (a > 1e6 && abs(excess) < 0.1) {
    // The two expansions below would take long, so this is the first term of Temme's (1979).
    const double eta = copysign(sqrt(2 * gap), excess), sign = is_upper ? 1 : -1;
    const double shift = polynomial(eta, {1. / 2835, 1. / 864, -2. / 135, 1. / 12, -1. / 3});
    return erfc(sign * eta * sqrt(a / 2)) / 2 + sign * factor / a * shift;
  }
  if (x < a + 1) {
    double term = 1 / a, sum = term;
    // The complement of a sum near 1 needs all its digits.
    const double negligible = is_single && (!is_upper || a > 0.1) ? 1e-10 : 1e-17;
    for (double k = 1; term > negligible * sum; ++k) sum += term *= x / (a + k);
    return is_upper ? 1 - factor * sum : factor * sum;
  }
  // This is Legendre's continued fraction, by Lentz's method.
  double divisor = x + 1 - a, above = infinity(), below = 1 / divisor, fraction = below;
  for (double k = 1, change = 0; abs(change - 1) > (is_single ? 1e-9 : 1e-15); ++k) {
    divisor += 2;
    below = 1 / (divisor + k * (a - k) * below);
    above = divisor + k * (a - k) / above;
    fraction *= change = above * below;
  }
  return is_upper ? factor * fraction : 1 - factor * fraction;
}

template <class T>
TENON_INLINE double lower_gamma(T a, T x) {
  return incomplete_gamma(a, x, false, sizeof(T) == 4);
}
template <class T>
TENON_INLINE double upper_gamma(T a, T x) {
  return incomplete_gamma(a, x, true, sizeof(T) == 4);
}

}  // namespace tenon::kernel
