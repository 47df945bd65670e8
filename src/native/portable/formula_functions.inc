// Functions that formulas share. T is a number on a GPU and a vector on the CPU, so they select
// with where() rather than branch. NVRTC includes this file once, and Highway once for each target.

/// These two return NaN if either operand is NaN.
template <class T>
TENON_INLINE T maximum(T a, T b) {
  return where(a > b || a != a, a, b);
}
template <class T>
TENON_INLINE T minimum(T a, T b) {
  return where(a < b || a != a, a, b);
}

template <class T>
TENON_INLINE T clamp(T value, T low, T high) {
  return minimum(maximum(value, low), high);
}

template <class T>
TENON_INLINE auto is_inf(T value) {
  return abs(value) == T(infinity());
}

template <class T>
TENON_INLINE auto sign_bit(T value) {
  return copysign(T(1), value) < T(0);
}

template <class T>
TENON_INLINE T sigmoid(T value) {
  return T(1) / (T(1) + exp(-value));
}

/// Returns log(1 + exp(value)) without overflow.
template <class T>
TENON_INLINE T softplus(T value) {
  return maximum(value, T(0)) + log1p(exp(-abs(value)));
}

template <class T>
TENON_INLINE T normal_cdf(T value) {
  if constexpr (!kIsSingle<T>) {
    return T(0.5) * (T(1) + erf(value * T(0.7071067811865476)));
  } else {
    // The tail's logarithm is nearly a parabola, and this is a minimax polynomial for it. The
    // result is within 1e-7, as with erf, at half the cost. The polynomial keeps decreasing, so x
    // needs no clamp.
    const T x = abs(value);
    const T high = ((T(-1.30590169e-6) * x + T(2.12390487e-5)) * x + T(-1.00971333e-4)) * x +
                   T(-3.39820563e-4);
    const T middle = ((high * x + T(7.32321265e-3)) * x + T(-5.26703729e-2)) * x + T(-0.459154077);
    const T tail = power_of_two((middle * x + T(-1.15111067)) * x + T(-1));
    return where(value < T(0), tail, T(1) - tail);
  }
}

/// Returns scaled_bessel() in float32, for |x| below 1e30. With t = (x - 3) / (x + 3), the
/// polynomials are least-squares fits of i0e(x) * (x + 3)^0.5 and of i1e(x) / x * (x + 3)^1.5.
template <class T>
TENON_INLINE T fitted_bessel(T x, bool is_order_0) {
  const T inverse = T(1) / (abs(x) + T(3)), t = (abs(x) - T(3)) * inverse;
  if (is_order_0)
    return sqrt(inverse) *
           polynomial(t, {0.00618167844, -0.00264088751, -0.0327867782, 0.00881953155, 0.0777090539,
                          -0.00487033192, -0.11025756, -0.0242635018, 0.107839715, 0.0704587584,
                          -0.0877875032, -0.118985527, 0.10855178, 0.157547526, -0.355007284,
                          0.384204022, -0.380997326, 0.595226908});
  return x * inverse * sqrt(inverse) *
         polynomial(t, {-0.00806220846, -0.00168346535, 0.0410740821, 0.0138697089, -0.089323721,
                        -0.0477322433, 0.104979232, 0.0956154725, -0.0609429143, -0.133559374,
                        -0.0172235838, 0.162039018, 0.0942036307, -0.2543199, -0.110868734,
                        0.700030051, -1.05340278, 0.964249998});
}

/// Returns exp(x^2) * erfc(x), for an x that is not negative. float32 takes a fitted polynomial,
/// and float64 from 5 on takes Laplace's continued fraction.
template <class T>
TENON_INLINE T scaled_erfc_of_size(T x) {
  if constexpr (kIsSingle<T>) {
    const T inverse = T(1) / (x + T(2));
    return inverse * polynomial(T(1) - T(4) * inverse,
                                {8.43660806e-05, 7.32672913e-05, -0.000598887591, -0.000861482853,
                                 0.00305843579, 0.00648700915, -0.0215033027, -0.0364433677,
                                 0.279471475, -0.687160635, 1.02158271});
  } else {
    const T near = minimum(x, T(5)), far = maximum(x, T(5));
    T divisor = far;
    for (int k = 18; k > 0; --k) divisor = far + T(k / 2.) / divisor;
    return where(x < T(5), exp(near * near) * erfc(near), T(0.5641895835477563) / divisor);
  }
}

template <class T>
TENON_INLINE T scaled_erfc(T x) {
  const T mirrored = scaled_erfc_of_size(abs(x));
  return where(x < T(0), T(2) * exp(x * x) - mirrored, mirrored);
}

template <class T>
TENON_INLINE T log_normal_cdf(T value) {
  const T x = abs(value) * T(0.7071067811865476), scaled_tail = T(0.5) * scaled_erfc_of_size(x);
  // One logarithm serves both sides. The last factor restores what 1 - tail has rounded away.
  const T tail = scaled_tail * exp(-x * x), rest = T(1) - tail;
  const T logarithm = log(where(value < T(0), scaled_tail, rest));
  const T kept = where(rest == T(1), T(1), T(1) - rest);  // A GPU is slow to divide by 0.
  return where(value < T(0), logarithm - x * x,
               where(rest == T(1), -tail, logarithm * (tail * (T(1) / kept))));
}

/// Starts from Abramowitz and Stegun's 26.2.23, and refines it by Halley's method.
template <class T>
TENON_INLINE T normal_quantile(T p) {
  const T tail = minimum(p, T(1) - p), logarithm = log(tail), t = sqrt(T(-2) * logarithm);
  T x = t - polynomial(t, {0.010328, 0.802853, 2.515517}) /
                polynomial(t, {0.001308, 0.189269, 1.432788, 1.});
  for (int step = 0; step < (kIsSingle<T> ? 1 : 2); ++step) {
    const T z = x * T(0.7071067811865476);
    const T excess =
        where(tail > T(0.25), (T(0.5) - tail) - T(0.5) * erf(z), T(0.5) * erfc(z) - tail);
    const T newton = excess / tail * exp(z * z + logarithm) * T(2.5066282746310002);
    x = x + newton / (T(1) - T(0.5) * x * newton);
  }
  return copysign(where(tail == T(0), T(infinity()), where(tail == T(0.5), T(0), x)), p - T(0.5));
}

/// Steps between floats by their bits, which lie in signed integers. `no_sign` masks the sign off.
template <class T>
TENON_INLINE T next_bits(T from, T to, T no_sign, T of_infinity) {
  const T size = from & no_sign, wanted = to & no_sign;
  const T step = (((from ^ to) >= 0) & (wanted > size)) ? 1 : -1;
  const T moved = size == 0 ? to - wanted + 1 : from + step;
  const T result = ((from == to) | ((size | wanted) == 0)) ? to : moved;
  return ((size > of_infinity) | (wanted > of_infinity)) ? no_sign : result;
}

template <class T>
TENON_INLINE T gelu_slope(T value) {
  const T density = T(0.3989422804014327) * exp(T(-0.5) * value * value);
  return normal_cdf(value) + value * density;
}

template <class T>
TENON_INLINE T gelu_tanh_slope(T value) {
  const T square = value * value;
  const T gate = tanh(T(0.7978845608028654) * value * (T(1) + T(0.044715) * square));
  const T inner_slope = T(0.7978845608028654) * (T(1) + T(3 * 0.044715) * square);
  return T(0.5) * (T(1) + gate + value * (T(1) - gate * gate) * inner_slope);
}

template <class T>
TENON_INLINE T mish_slope(T value) {
  const T gate = tanh(softplus(value));
  return gate + value * sigmoid(value) * (T(1) - gate * gate);
}

template <class T>
TENON_INLINE T log_odds(T value) {
  return log(value / (T(1) - value));
}

/// Turns a remainder with the dividend's sign into one with the divisor's.
template <class T>
TENON_INLINE T with_divisor_sign(T remainder, T divisor) {
  const auto differs = (remainder < T(0) && divisor > T(0)) || (remainder > T(0) && divisor < T(0));
  return where(differs, remainder + divisor, remainder);
}

/// Returns Python's a // b. Flooring a / b would be wrong where the quotient rounds up to an
/// integer: 1 // 0.1 is 9.
template <class T>
TENON_INLINE T floor_divide(T a, T b) {
  const T remainder = fmod(a, b);
  const T towards_zero = (a - remainder) / b;
  const auto below = (remainder < T(0) && b > T(0)) || (remainder > T(0) && b < T(0));
  const T quotient = nearbyint(where(below, towards_zero - T(1), towards_zero));
  return where(b == T(0), a / b, where(quotient == T(0), copysign(T(0), a / b), quotient));
}

template <class T>
TENON_INLINE T floor_quotient(T a, T b) {
  const T remainder = integer_remainder(a, b);
  return quotient(a, b) - T(remainder != 0 && (remainder < 0) != (b < 0));
}

template <class T>
TENON_INLINE T integer_power(T base, T exponent) {
  if (exponent < 0) {
    if (base != 1 && base != -1) return 0;
    return exponent % 2 == 0 ? 1 : base;
  }
  T result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) result *= base;
  }
  return result;
}

template <class T>
TENON_INLINE T greatest_common_divisor(T a, T b) {
  while (b != 0) {
    const T remainder = integer_remainder(a, b);
    a = b;
    b = remainder;
  }
  return abs(a);
}

/// A count that is negative or too large shifts out every bit.
template <class T>
TENON_INLINE T shift_left(T value, T count) {
  return count < 0 || count >= T(8 * sizeof(T)) ? 0 : value << count;
}
template <class T>
TENON_INLINE T shift_right(T value, T count) {
  return value >> (count < 0 || count >= T(8 * sizeof(T)) ? T(8 * sizeof(T) - 1) : count);
}
