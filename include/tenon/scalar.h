// A single number, as operators take and return it.
#pragma once

#include <tenon/scalar_type.h>

namespace tenon {

/// Holds a bool, an int64, a float64 or a complex128. Like a Python number, it promotes a tensor's
/// dtype only to a higher kind: bfloat16 times 0.5 stays bfloat16. An unsigned integer beyond int64
/// keeps its value beside floats, and wraps in integer arithmetic, as in ATen.
class TENON_API Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  constexpr Scalar(Half value) : Scalar(float{value}) {}
  constexpr Scalar(BFloat16 value) : Scalar(float{value}) {}
  constexpr Scalar(Float8_e5m2 value) : Scalar(float{value}) {}
  constexpr Scalar(Float8_e4m3fn value) : Scalar(float{value}) {}
  template <class T>
  requires std::is_integral_v<T>
  constexpr Scalar(T value)
      : integer_(static_cast<int64_t>(+value)), type_(std::is_same_v<T, bool> ? kBool : kLong) {
    if (std::is_unsigned_v<T> && integer_ < 0) type_ = kUInt64;
  }
  template <class T>
  requires std::is_floating_point_v<T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)), type_(kDouble) {}
  template <ComplexNumber T>
  constexpr Scalar(const T& value)
      : real_(value.real()), imaginary_(value.imag()), type_(kComplexDouble) {}

  /// Returns kBool, kLong, kDouble or kComplexDouble.
  constexpr ScalarType type() const { return isUnsigned() ? kLong : type_; }
  constexpr bool isFloatingPoint() const { return type_ == kDouble; }
  constexpr bool isComplex() const { return type_ == kComplexDouble; }
  constexpr bool isBoolean() const { return type_ == kBool; }
  constexpr bool isIntegral(bool include_bool) const {
    return type_ == kLong || isUnsigned() || (include_bool && isBoolean());
  }
  /// Whether the value is an integer of 2^63 or more.
  constexpr bool isUnsigned() const { return type_ == kUInt64; }

  /// Returns the value as an element type. Throws if it is out of that type's range.
  template <class T>
  T to() const {
    if (CppTypeToScalarType<T>::value != type_) check_fits(CppTypeToScalarType<T>::value);
    if constexpr (std::is_same_v<T, bool>) {
      return toBool();
    } else if constexpr (ComplexNumber<T>) {
      const Complex<typename T::value_type> rounded = toComplexDouble();
      return T(rounded.real(), rounded.imag());
    } else if constexpr (isFloatingType(CppTypeToScalarType<T>::value)) {
      return static_cast<T>(toDouble());
    } else if (std::is_same_v<T, uint64_t> && isFloatingPoint()) {
      return static_cast<T>(real_);
    } else {
      return static_cast<T>(holds_integer() ? integer_ : static_cast<int64_t>(real_));
    }
  }
  constexpr double toDouble() const {
    if (isFloatingPoint()) return real_;
    if (isUnsigned()) return static_cast<double>(static_cast<uint64_t>(integer_));
    if (holds_integer()) return static_cast<double>(integer_);
    if (imaginary_ != 0) check_fits(kDouble);
    return real_;
  }
  constexpr Complex<double> toComplexDouble() const {
    return {isComplex() ? real_ : toDouble(), imaginary_};
  }
  Complex<float> toComplexFloat() const { return to<Complex<float>>(); }
  float toFloat() const { return to<float>(); }
  int64_t toLong() const { return to<int64_t>(); }
  /// A negative integer wraps.
  uint64_t toUInt64() const { return static_cast<uint64_t>(isUnsigned() ? integer_ : toLong()); }
  int toInt() const { return to<int>(); }
  constexpr bool toBool() const {
    return holds_integer() ? integer_ != 0 : real_ != 0 || imaginary_ != 0;
  }

  /// Whether the value is this real number.
  constexpr bool equal(double number) const { return toComplexDouble() == Complex(number); }

  /// Throws if the value is out of the range of `type`.
  void check_fits(ScalarType type) const;

  Scalar operator-() const;

 private:
  constexpr bool holds_integer() const { return isIntegral(/*include_bool=*/true); }

  // The layout is part of the binary interface.
  union {
    int64_t integer_;
    double real_;
  };
  double imaginary_ = 0;
  ScalarType type_;
};

TENON_API std::ostream& operator<<(std::ostream& stream, const Scalar& value);

}  // namespace tenon
