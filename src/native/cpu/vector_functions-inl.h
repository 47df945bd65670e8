// The rarer functions that formulas call. In float32 each has vector code for its usual range, and
// a vector with any lane outside that range goes through the scalar function. float64 always does.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_VECTOR_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_VECTOR_FUNCTIONS_INL_H
#undef TENON_VECTOR_FUNCTIONS_INL_H
#else
#define TENON_VECTOR_FUNCTIONS_INL_H
#endif

#include "native/cpu/vector_math-inl.h"
#include "native/portable/bessel.h"
#include "native/portable/gamma.h"
#include "native/portable/polynomials.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Each function here is a pair: the lanes that it serves, and their values.
namespace ranged {

using F = Vec<float>;
using D = Vec<double>;

HWY_INLINE Mask<float> is_finite(F x) { return abs(x) < F(infinity()); }
HWY_INLINE Mask<float> is_positive(F x) { return x > F(0) && x < F(infinity()); }

/// Computes a function in float64, so that its result rounds once.
template <class Function>
HWY_INLINE F in_double(F x, F y, Function function) {
  const hn::Rebind<float, D::Tag> half;
  float lanes[2][F::kLanes];
  x.store(lanes[0]);
  y.store(lanes[1]);
  for (int64_t i = 0; i < F::kLanes; i += D::kLanes) {
    const D result = function(D(hn::PromoteTo(D::Tag(), hn::LoadU(half, lanes[0] + i))),
                              D(hn::PromoteTo(D::Tag(), hn::LoadU(half, lanes[1] + i))));
    hn::StoreU(hn::DemoteTo(half, result.raw), half, lanes[0] + i);
  }
  return F::load(lanes[0]);
}

HWY_INLINE D positive_log(D x) { return hn::Log(D::Tag(), x.raw); }

#define TENON_RANGED(name, range, value)                                             \
  HWY_INLINE Mask<float> serves_##name([[maybe_unused]] F x, [[maybe_unused]] F y) { \
    return range;                                                                    \
  }                                                                                  \
  HWY_INLINE F name##_of(F x, [[maybe_unused]] F y) { return value; }

// The polynomials in these two are least-squares fits at Chebyshev's nodes.

// With t = (x - 2) / (x + 2), the polynomial is erfc(x) * exp(x^2) * (x + 2).
HWY_INLINE F complementary_erf(F signed_x) {
  const F x = where(abs(signed_x) < F(9), abs(signed_x), F(9));
  const F inverse = F(1) / (x + F(2));
  const F scaled =
      polynomial((x - F(2)) * inverse,
                 {-6.42257686e-05, -0.000556631011, -0.000720327027, 0.00306568902, 0.00643691837,
                  -0.0215089012, -0.0364365229, 0.279472059, -0.687160896, 1.02158271});
  // The square's rounding error would grow in the exponential, so it is put back as a factor.
  const F square = x * x, lost = hn::MulSub(x.raw, x.raw, square.raw);
  const F tail = exp(-square) * (F(1) - lost) * scaled * inverse;
  return where(signed_x < F(0), F(2) - tail, tail);
}

// After Giles (2010), erfinv(x) / x is a polynomial in w = -log(1 - x^2), or in the tails in its
// root.
HWY_INLINE F erf_inverse(F x) {
  const F w = -log((F(1) - x) * (F(1) + x));
  const F center = polynomial(
      w - F(2.5), {-8.941414e-09, 2.32648001e-08, 4.68266972e-07, -3.46309307e-06, -4.97306966e-06,
                   0.000218345887, -0.00125272523, -0.00417738847, 0.246640278, 1.50140936});
  if (all_of(w < F(5))) return center * x;
  const F tail = polynomial(sqrt(w) - F(3),
                            {-0.000194670291, 9.88161691e-05, 0.00134166786, -0.00367152187,
                             0.00574290226, -0.00762288205, 0.00943838704, 1.00167411, 2.83297693});
  return where(w < F(5), center, tail) * x;
}

// These two take the asymptotic series at z = x + 8, and step back by the recurrence. That needs
// the product x (x + 1) ... (x + 7), and for digamma its derivative.
HWY_INLINE D log_gamma(D x, D) {
  D product = x;
  for (int i = 1; i < 8; ++i) product = product * (x + D(i));
  const D z = x + D(8), inverse = D(1) / z;
  const D series = polynomial(
      inverse * inverse, {-691. / 360360, 1. / 1188, -1. / 1680, 1. / 1260, -1. / 360, 1. / 12});
  const D result = (z - D(0.5)) * positive_log(z) - z + D(0.9189385332046728) + series * inverse -
                   positive_log(product);
  return where(x == D(1) || x == D(2), D(0), result);
}

HWY_INLINE D psi(D x, D) {
  D product = x, slope(1);
  for (int i = 1; i < 8; ++i) {
    slope = slope * (x + D(i)) + product;
    product = product * (x + D(i));
  }
  const D z = x + D(8), inverse = D(1) / z;
  const D series = polynomial(inverse * inverse,
                              {-691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12});
  return positive_log(z) - inverse * (D(0.5) + inverse * series) - slope / product;
}

HWY_INLINE F angle(F y, F x) {
  const Mask<float> is_steep = abs(y) > abs(x);
  const F flat = hn::Atan(F::Tag(), abs(where(is_steep, x, y) / where(is_steep, y, x)).raw);
  const F first_quadrant = where(is_steep, F(kernel::kPi / 2) - flat, flat);
  return copysign(where(x < F(0), F(kernel::kPi) - first_quadrant, first_quadrant), y);
}

HWY_INLINE F mean_with_inverse(F x) { return F(0.5) * x + F(0.5) / x; }

// In float64, a whole quotient below 2^23 and its product with the divisor are exact.
HWY_INLINE D truncated_remainder(D x, D y) { return copysign(x - trunc(x / y) * y, x); }
HWY_INLINE D positive_power(D x, D y) { return exp(y * positive_log(x)); }

// clang-format off
TENON_RANGED(tan, abs(x) < F(30000), sin(x) / cos(x))
TENON_RANGED(asin, abs(x) <= F(1), hn::Asin(F::Tag(), x.raw))
TENON_RANGED(acos, abs(x) <= F(1), hn::Acos(F::Tag(), x.raw))
TENON_RANGED(atan, abs(x) < F(1e30), hn::Atan(F::Tag(), x.raw))
TENON_RANGED(sinh, abs(x) < F(80), hn::Sinh(F::Tag(), x.raw))
TENON_RANGED(cosh, abs(x) < F(80), mean_with_inverse(exp(abs(x))))
TENON_RANGED(asinh, abs(x) < F(1e18), hn::Asinh(F::Tag(), x.raw))
TENON_RANGED(acosh, x >= F(1) && x < F(1e18), hn::Acosh(F::Tag(), x.raw))
TENON_RANGED(atanh, abs(x) < F(1), hn::Atanh(F::Tag(), x.raw))
TENON_RANGED(exp2, abs(x) < F(125), power_of_two(x))
TENON_RANGED(log2, Logarithm::takes(x), Logarithm(x).binary())
TENON_RANGED(log10, Logarithm::takes(x), Logarithm(x).decimal())
TENON_RANGED(erfc, x < F(9), complementary_erf(x))
TENON_RANGED(inverse_erf, abs(x) < F(1), erf_inverse(x))
TENON_RANGED(lgamma, x > F(0) && x < F(1e30), in_double(x, x, log_gamma))
TENON_RANGED(digamma, x > F(1e-30) && x < F(1e30), in_double(x, x, psi))
TENON_RANGED(scaled_bessel, abs(x) < F(1e30), fitted_bessel(x, all_of(y == F(0))))
TENON_RANGED(atan2, is_positive(abs(x) + abs(y)), angle(x, y))
TENON_RANGED(hypot, abs(x) + abs(y) > F(1e-15) && abs(x) + abs(y) < F(1e18), sqrt(x * x + y * y))
TENON_RANGED(pow, is_positive(x) && is_finite(y), in_double(x, y, positive_power))
TENON_RANGED(fmod, abs(x) < abs(y) * F(0x1p23) && is_finite(y), in_double(x, y, truncated_remainder))
// clang-format on
#undef TENON_RANGED

}  // namespace ranged

namespace scalar {

// The C library's float32 form of this is less accurate than the vector code.
template <class T>
T lgamma(T x) {
  return static_cast<T>(std::lgamma(double{x}));
}

}  // namespace scalar

// Without vector instructions, the C library is as fast, and Highway's casts lose infinities.
inline constexpr bool kHasVectors = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

#define TENON_FUNCTION(space, name)                                                          \
  template <class T, class... Rest>                                                          \
  HWY_INLINE Vec<T> name(Vec<T> first, Rest... rest) {                                       \
    if constexpr (kHasVectors && kIsSingle<Vec<T>>) {                                        \
      const Vec<T> both[] = {first, rest...}, last = both[sizeof...(Rest)];                  \
      if (all_of(ranged::serves_##name(first, last))) return ranged::name##_of(first, last); \
    }                                                                                        \
    return per_lane([](auto... x) { return space::name(x...); }, first, rest...);            \
  }
// clang-format off
TENON_FUNCTION(std, tan) TENON_FUNCTION(std, asin) TENON_FUNCTION(std, acos)
TENON_FUNCTION(std, atan) TENON_FUNCTION(std, atan2) TENON_FUNCTION(std, sinh)
TENON_FUNCTION(std, cosh) TENON_FUNCTION(std, asinh) TENON_FUNCTION(std, acosh)
TENON_FUNCTION(std, atanh) TENON_FUNCTION(std, exp2) TENON_FUNCTION(std, log2)
TENON_FUNCTION(std, log10) TENON_FUNCTION(std, pow) TENON_FUNCTION(std, erfc)
TENON_FUNCTION(scalar, lgamma) TENON_FUNCTION(std, fmod) TENON_FUNCTION(std, hypot)
TENON_FUNCTION(kernel, digamma) TENON_FUNCTION(kernel, inverse_erf)
TENON_FUNCTION(kernel, scaled_bessel)
// clang-format on
#undef TENON_FUNCTION

// These have no vector code.
#define TENON_PER_LANE(name)                                                                       \
  template <class T, class... Rest>                                                                \
  HWY_INLINE Vec<T> name(Vec<T> first, Rest... rest) {                                             \
    return per_lane([](auto... x) { return static_cast<T>(kernel::name(x...)); }, first, rest...); \
  }
    // clang-format off
TENON_PER_LANE(bessel_j) TENON_PER_LANE(bessel_y) TENON_PER_LANE(scaled_bessel_k)
TENON_PER_LANE(airy_ai) TENON_PER_LANE(zeta) TENON_PER_LANE(polygamma)
TENON_PER_LANE(lower_gamma) TENON_PER_LANE(upper_gamma)
// clang-format on
#undef TENON_PER_LANE

// If all the lanes have one low degree, a polynomial's recurrence runs on vectors of float64. It
// starts from 1 and `first`, and `next` follows p, the polynomial of degree k, and q, the one
// before.
#define TENON_POLYNOMIAL(name, first, next)                                                   \
  HWY_INLINE Vec<double> name##_recurrence(Vec<double> x, Vec<double> n) {                    \
    using D = Vec<double>;                                                                    \
    D q(1), p = first;                                                                        \
    for (D k(1); all_of(k + D(1) <= n); k = k + D(1)) {                                       \
      const D later = next;                                                                   \
      q = p;                                                                                  \
      p = later;                                                                              \
    }                                                                                         \
    return p;                                                                                 \
  }                                                                                           \
  template <class T>                                                                          \
  HWY_INLINE Vec<T> name(Vec<T> x, Vec<T> n) {                                                \
    const T degree = hn::GetLane(n.raw);                                                      \
    if (!kHasVectors || !(degree >= 1 && degree <= 64) || !all_of(n == Vec<T>(degree)))       \
      return per_lane([](T at, T of) { return static_cast<T>(kernel::name(at, of)); }, x, n); \
    if constexpr (kIsSingle<Vec<T>>) {                                                        \
      return ranged::in_double(x, n, name##_recurrence);                                      \
    } else {                                                                                  \
      return name##_recurrence(x, n);                                                         \
    }                                                                                         \
  }
    // clang-format off
TENON_POLYNOMIAL(chebyshev_t, x, (x + x) * p - q)
TENON_POLYNOMIAL(chebyshev_u, x + x, (x + x) * p - q)
TENON_POLYNOMIAL(chebyshev_v, x + x - D(1), (x + x) * p - q)
TENON_POLYNOMIAL(chebyshev_w, x + x + D(1), (x + x) * p - q)
TENON_POLYNOMIAL(hermite_h, x + x, D(2) * (x * p - k * q))
TENON_POLYNOMIAL(hermite_he, x, x * p - k * q)
TENON_POLYNOMIAL(laguerre, D(1) - x, ((k + k + D(1) - x) * p - k * q) / (k + D(1)))
TENON_POLYNOMIAL(legendre, x, ((k + k + D(1)) * x * p - k * q) / (k + D(1)))
// clang-format on
#undef TENON_POLYNOMIAL

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
