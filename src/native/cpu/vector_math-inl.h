// Highway's vectors, with the operators and the common functions that formulas are written in.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_VECTOR_MATH_INL_H
#undef TENON_VECTOR_MATH_INL_H
#else
#define TENON_VECTOR_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <concepts>

#include "native/portable/special.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using kernel::infinity;

template <class T>
struct Vec {
  using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  HWY_INLINE Vec(hn::Vec<Tag> raw) : raw(raw) {}
  HWY_INLINE explicit Vec(double value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}
  static HWY_INLINE Vec load(const T* address) { return hn::LoadU(Tag(), address); }
  HWY_INLINE void store(T* address) const { hn::StoreU(raw, Tag(), address); }

  hn::Vec<Tag> raw;
};

template <class T>
struct Mask {
  hn::Mask<typename Vec<T>::Tag> raw;
};

#define TENON_VECTOR_OPERATOR(Result, Operand, symbol, expression)   \
  template <class T>                                                 \
  HWY_INLINE Result<T> operator symbol(Operand<T> a, Operand<T> b) { \
    return {expression};                                             \
  }
TENON_VECTOR_OPERATOR(Vec, Vec, +, hn::Add(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Vec, Vec, -, hn::Sub(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Vec, Vec, *, hn::Mul(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Vec, Vec, /, hn::Div(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Vec, ==, hn::Eq(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Vec, !=, hn::Not(hn::Eq(a.raw, b.raw)))  // hn::Ne is false for NaN.
TENON_VECTOR_OPERATOR(Mask, Vec, <, hn::Lt(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Vec, <=, hn::Le(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Vec, >, hn::Gt(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Vec, >=, hn::Ge(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Mask, &&, hn::And(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Mask, ||, hn::Or(a.raw, b.raw))
TENON_VECTOR_OPERATOR(Mask, Mask, !=, hn::Xor(a.raw, b.raw))
#undef TENON_VECTOR_OPERATOR

template <class T>
HWY_INLINE Vec<T> operator-(Vec<T> a) {
  return hn::Neg(a.raw);
}
template <class T>
HWY_INLINE Mask<T> operator!(Mask<T> a) {
  return {hn::Not(a.raw)};
}
template <class T>
HWY_INLINE Vec<T> where(Mask<T> condition, Vec<T> yes, Vec<T> no) {
  return hn::IfThenElse(condition.raw, yes.raw, no.raw);
}
template <class T>
HWY_INLINE bool all_of(Mask<T> mask) {
  return hn::AllTrue(typename Vec<T>::Tag(), mask.raw);
}

template <class T>
HWY_INLINE T sum_of(Vec<T> values) {
  return hn::GetLane(hn::SumOfLanes(typename Vec<T>::Tag(), values.raw));
}

/// These touch only the first `count` lanes in memory. The others are loaded as 0.
template <class T>
HWY_INLINE Vec<T> load_first(const T* address, int64_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  T lanes[Vec<T>::kLanes] = {};
  std::copy_n(address, count, lanes);
  return Vec<T>::load(lanes);
#else
  return hn::MaskedLoad(hn::FirstN(typename Vec<T>::Tag(), count), typename Vec<T>::Tag(), address);
#endif
}
template <class T>
HWY_INLINE void store_first(Vec<T> values, T* address, int64_t count) {
  T lanes[Vec<T>::kLanes];
  values.store(lanes);
  hn::SafeCopyN(count, typename Vec<T>::Tag(), lanes, address);
}

/// Returns the largest or the smallest of at least one vector of values, or NaN if any is NaN.
template <bool kLargest, class T>
HWY_INLINE T extreme_of(const T* values, int64_t count) {
  using V = Vec<T>;
  const auto better = [](V a, V b) HWY_ATTR {
    return V(kLargest ? hn::Max(a.raw, b.raw) : hn::Min(a.raw, b.raw));
  };
  V first = V::load(values + count - V::kLanes), second = first;
  Mask<T> are_numbers = first == first;
  for (int64_t i = 0; i + V::kLanes < count; i += 2 * V::kLanes) {
    const V a = V::load(values + i),
            b = V::load(values + std::min(i + V::kLanes, count - V::kLanes));
    prefetch_to_l2(values + i + 1024);
    prefetch_to_l2(values + i + 1024 + V::kLanes);
    first = better(first, a);
    second = better(second, b);
    are_numbers = are_numbers && a == a && b == b;
  }
  if (!all_of(are_numbers)) return std::numeric_limits<T>::quiet_NaN();
  const typename V::Tag tag;
  const auto both = better(first, second).raw;
  return hn::GetLane(kLargest ? hn::MaxOfLanes(tag, both) : hn::MinOfLanes(tag, both));
}

/// A core's own prefetcher stops at each page. Asking this many floats ahead keeps memory busy.
inline constexpr int64_t kAhead = 1024;
/// Starts to load a line into the second-level cache. The address need not be valid.
HWY_INLINE void prefetch(const void* address) { prefetch_to_l2(address); }

/// Returns a formula's value, where a condition becomes 1 or 0.
template <class To, class From>
HWY_INLINE To as(From value) {
  if constexpr (std::is_same_v<To, From> || std::is_integral_v<To>) {
    return value;
  } else {
    return where(value, To(1), To(0));
  }
}

/// Applies a function of numbers to each lane.
template <class T, class Function, class... Rest>
HWY_NOINLINE Vec<T> per_lane(Function function, Vec<T> first, Rest... rest) {
  T lanes[1 + sizeof...(Rest)][Vec<T>::kLanes];
  int row = 0;
  first.store(lanes[0]);
  (rest.store(lanes[++row]), ...);
  for (int64_t i = 0; i < Vec<T>::kLanes; ++i) {
    if constexpr (sizeof...(Rest) == 0) {
      lanes[0][i] = function(lanes[0][i]);
    } else {
      lanes[0][i] = function(lanes[0][i], lanes[1][i]);
    }
  }
  return Vec<T>::load(lanes[0]);
}

#define TENON_UNARY(name, expression) \
  template <class T>                  \
  HWY_INLINE Vec<T> name(Vec<T> x) {  \
    return expression;                \
  }
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128  // Their rounding goes through integers.
#define TENON_ROUNDING(name, theirs) \
  TENON_UNARY(name, per_lane([](T a) { return std::name(a); }, x))
#else
#define TENON_ROUNDING(name, theirs) TENON_UNARY(name, hn::theirs(x.raw))
#endif
// clang-format off
TENON_UNARY(abs, hn::Abs(x.raw))
TENON_UNARY(sqrt, hn::Sqrt(x.raw))
TENON_UNARY(rsqrt, Vec<T>(1) / sqrt(x))
TENON_ROUNDING(floor, Floor)
TENON_ROUNDING(ceil, Ceil)
TENON_ROUNDING(trunc, Trunc)
TENON_ROUNDING(nearbyint, Round)
#undef TENON_ROUNDING
#undef TENON_UNARY

template <class T>
HWY_INLINE Vec<T> copysign(Vec<T> magnitude, Vec<T> sign) {
  // clang-format on
  return hn::CopySign(magnitude.raw, sign.raw);
}

/// Evaluates a polynomial whose coefficients are given from the highest power down.
template <class T, size_t kCount>
HWY_INLINE Vec<T> polynomial(Vec<T> x, const double (&coefficients)[kCount]) {
  Vec<T> sum(coefficients[0]);
#pragma GCC unroll 32
  for (size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum.raw, x.raw, Vec<T>(coefficients[i]).raw);
  return sum;
}

template <class T>
inline constexpr bool kIsSingle = std::is_same_v<T, Vec<float>>;

/// Returns 2^n, where `shifted` is n + 1.5 * 2^23, whose low bits are then the integer n.
HWY_INLINE Vec<float> whole_power_of_two(Vec<float> shifted) {
  const Vec<float>::Tag tag;
  const hn::RebindToUnsigned<Vec<float>::Tag> bits;
  return hn::BitCast(
      tag, hn::Add(hn::ShiftLeft<23>(hn::BitCast(bits, shifted.raw)), hn::Set(bits, 127U << 23)));
}

// The first of these has few bits, so that its product with an exponent is exact.
inline constexpr double kLog2High = 0.693359375, kLog2Low = -2.1219444005469057e-4;

/// This takes |x| < 87. Here and below, a float32 polynomial is a least-squares fit at Chebyshev's
/// nodes.
HWY_INLINE Vec<float> moderate_exp(Vec<float> x) {
  using V = Vec<float>;
  const V shifted = x * V(1.4426950408889634) + V(0x1.8p23), whole = shifted - V(0x1.8p23);
  const V rest = x - whole * V(kLog2High) - whole * V(kLog2Low);
  return whole_power_of_two(shifted) *
         polynomial(rest, {0.00139342646, 0.00836325803, 0.0416664594, 0.166665765, 0.5, 1, 1});
}

/// Splits a positive normal number into 2^exponent times a mantissa near 1, whose logarithm it
/// takes.
struct Logarithm {
  using V = Vec<float>;

  HWY_INLINE explicit Logarithm(V x) : exponent(0), of_mantissa(0) {
    const hn::RebindToSigned<V::Tag> bits;
    const auto root_of_half = hn::Set(bits, 0x3f3504f3);
    const auto whole = hn::ShiftRight<23>(hn::Sub(hn::BitCast(bits, x.raw), root_of_half));
    const V f =
        V(hn::BitCast(V::Tag(), hn::Sub(hn::BitCast(bits, x.raw), hn::ShiftLeft<23>(whole)))) -
        V(1);
    exponent = hn::ConvertTo(V::Tag(), whole);
    of_mantissa =
        f + f * f *
                polynomial(f, {0.0714975386, -0.115712007, 0.116615111, -0.124110507, 0.142499365,
                               -0.166684802, 0.200007075, -0.24999989, 0.333333312, -0.5});
  }

  static HWY_INLINE Mask<float> takes(V x) {
    return x >= V(std::numeric_limits<float>::min()) && x < V(infinity());
  }

  HWY_INLINE V natural() const {
    return exponent * V(kLog2High) + (exponent * V(kLog2Low) + of_mantissa);
  }
  HWY_INLINE V binary() const { return exponent + of_mantissa * V(1.4426950408889634); }
  HWY_INLINE V decimal() const {
    return exponent * V(0.30078125) +
           (exponent * V(2.4874566398119521e-4) + of_mantissa * V(0.4342944819032518));
  }

  V exponent, of_mantissa;
};

// Highway's approximations, good to 4 ulp, know nothing of NaN, infinities or the ends of the
// range.

template <class T>
HWY_INLINE Vec<T> exp(Vec<T> x) {
  using V = Vec<T>;
  if constexpr (kIsSingle<V>) {
    if (all_of(abs(x) < V(87))) return moderate_exp(x);
  }
  const V limit(sizeof(T) == 4 ? 100 : 720);  // Its result overflows to infinity.
  const V bounded = where(x > limit, limit, where(x > -limit - V(30), x, -limit - V(30)));
  const V result = where(x != x, x, V(hn::Exp(typename V::Tag(), bounded.raw)));
  if constexpr (kIsSingle<V>) {
    // Equal arguments get equal results, whatever their neighbours are.
    return where(abs(x) < V(87), moderate_exp(x), result);
  } else {
    return result;
  }
}

/// Returns 2^x within 2 ulp, for x below 127 or NaN. Results below 2^-125 are 0.
HWY_INLINE Vec<float> power_of_two(Vec<float> x) {
  using V = Vec<float>;
  const V shifted = x + V(0x1.8p23);  // Its low bits are then the nearest integer.
  const V rest = x - (shifted - V(0x1.8p23));
  V power(1.535336188e-4);
  for (const double coefficient :
       {1.339887440e-3, 9.618437357e-3, 5.550332471e-2, 0.2402264791, 0.6931472028, 1.0})
    power = power * rest + V(coefficient);
  return where(x < V(-125), V(0), power * whole_power_of_two(shifted));
}

// These call Highway's function if every lane is in its range, and otherwise the C library's.
#define TENON_IN_RANGE(name, theirs, holds)                         \
  template <class T>                                                \
  HWY_INLINE Vec<T> name(Vec<T> x) {                                \
    using V = Vec<T>;                                               \
    if (all_of(holds)) return hn::theirs(typename V::Tag(), x.raw); \
    return per_lane([](T a) { return std::name(a); }, x);           \
  }
// clang-format off
TENON_IN_RANGE(log, Log, x >= V(std::numeric_limits<T>::min()) && x < V(infinity()))
TENON_IN_RANGE(log1p, Log1p, x > V(-1) && x < V(1e30))
TENON_IN_RANGE(expm1, Expm1, abs(x) < V(80))
TENON_IN_RANGE(sin, Sin, abs(x) < V(30000))
TENON_IN_RANGE(cos, Cos, abs(x) < V(30000))
#undef TENON_IN_RANGE
// clang-format on

HWY_INLINE Vec<float> log(Vec<float> x) {
  if (all_of(Logarithm::takes(x))) return Logarithm(x).natural();
  return per_lane([](float a) { return std::log(a); }, x);
}

HWY_INLINE Vec<float> tanh(Vec<float> x) {
  using V = Vec<float>;
  const V z = x * x;
  const V near_zero = x * polynomial(z, {-0.00610494201, 0.0210036359, -0.0538524959, 0.133327822,
                                         -0.333333291, 1});
  const V power = moderate_exp(where(z < V(100), V(2) * abs(x), V(20)));
  return where(z > V(0.625 * 0.625), copysign(V(1) - V(2) / (power + V(1)), x), near_zero);
}

template <class T>
HWY_INLINE Vec<T> tanh(Vec<T> x) {
  using V = Vec<T>;
  const V bounded = where(abs(x) < V(20), x, copysign(V(20), x));
  return where(x != x, x, V(hn::Tanh(typename V::Tag(), bounded.raw)));
}

HWY_INLINE Vec<double> erf(Vec<double> x) {
  return per_lane([](double a) { return std::erf(a); }, x);
}

/// This is within 4e-7 of the result. It takes the Taylor series near zero, and elsewhere
/// Abramowitz and Stegun's 7.1.26.
HWY_INLINE Vec<float> erf(Vec<float> x) {
  using V = Vec<float>;
  const V z = x * x;
  V series(0);
  for (const double divisor : {-75600., 9360., -1320., 216., -42., 10., -3., 1.}) {
    series = series * z + V(1.1283791670955126 / divisor);
  }
  const V t = V(1) / (V(1) + V(0.3275911) * abs(x));
  V tail(0);
  for (const double coefficient :
       {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592}) {
    tail = (tail + V(coefficient)) * t;
  }
  return where(z < V(0.64), series * x, copysign(V(1) - tail * exp(-z), x));
}

// Integer formulas run on single numbers, and the compiler vectorises what it can.

template <std::integral A, std::integral B>
HWY_INLINE auto where(bool condition, A yes, B no) {
  return condition ? yes : no;
}
template <std::integral T>
HWY_INLINE T abs(T x) {
  return x < 0 ? -x : x;
}

template <std::integral T>
HWY_INLINE T quotient(T a, T b) {
  TENON_CHECK(b != 0, "integer division by zero");
  return b == -1 ? -a : a / b;  // The lowest integer over -1 would trap.
}
template <std::integral T>
HWY_INLINE T integer_remainder(T a, T b) {
  return a - quotient(a, b) * b;
}

#include "native/portable/formula_functions.inc"

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
