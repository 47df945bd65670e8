// The arithmetic that lets one kernel factor real and complex matrices.
#pragma once

#include "native/cuda/block.cuh"

namespace tenon::kernel {

/// For a real number, `imag` is a constant, so the compiler drops every term that it is part of.
template <class T, bool kComplex>
struct Number {
  static constexpr T imag = 0;
  T real;

  static TENON_INLINE Number of(T real, T = 0) { return {real}; }
  TENON_INLINE Number operator*(Number other) const { return {real * other.real}; }
  TENON_INLINE Number operator/(Number other) const { return {real / other.real}; }
};

template <class T>
struct alignas(2 * sizeof(T)) Number<T, true> {
  T real, imag;

  static TENON_INLINE Number of(T real, T imag = 0) { return {real, imag}; }
  TENON_INLINE Number operator*(Number other) const {
    return {real * other.real - imag * other.imag, real * other.imag + imag * other.real};
  }
  /// Scaling the divisor keeps its square from overflowing.
  TENON_INLINE Number operator/(Number other) const {
    const T scale = most(abs(other.real), abs(other.imag));
    const Number unit{other.real / scale, -other.imag / scale}, product = *this * unit;
    const T divisor = (unit.real * unit.real + unit.imag * unit.imag) * scale;
    return {product.real / divisor, product.imag / divisor};
  }
};

template <class T, bool kComplex>
TENON_INLINE Number<T, kComplex> operator+(Number<T, kComplex> a, Number<T, kComplex> b) {
  return a.of(a.real + b.real, a.imag + b.imag);
}

template <class T, bool kComplex>
TENON_INLINE Number<T, kComplex> operator-(Number<T, kComplex> a, Number<T, kComplex> b) {
  return a.of(a.real - b.real, a.imag - b.imag);
}

template <class T, bool kComplex>
TENON_INLINE Number<T, kComplex> conjugate(Number<T, kComplex> a) {
  return a.of(a.real, -a.imag);
}

template <class T, bool kComplex>
TENON_INLINE Number<T, kComplex> divided(Number<T, kComplex> a, T divisor) {
  return a.of(a.real / divisor, a.imag / divisor);
}

/// Returns the size by which LAPACK chooses a pivot.
template <class T, bool kComplex>
TENON_INLINE T size_of(Number<T, kComplex> a) {
  return kComplex ? abs(a.real) + abs(a.imag) : abs(a.real);
}

/// Joins the values of each group of kLanes lanes, and gives the result to all of them.
template <int kLanes = kWarpSize, class T, class Join>
TENON_INLINE T join_lanes(T value, Join join) {
  TENON_UNROLL
  for (int bit = kLanes / 2; bit > 0; bit /= 2) value = join(value, from_partner_lane(value, bit));
  return value;
}

template <int kLanes = kWarpSize, class T>
TENON_INLINE T total_of_lanes(T value) {
  return join_lanes<kLanes>(value, [](T a, T b) { return a + b; });
}

}  // namespace tenon::kernel
