// A single number, passed by value.
#pragma once

#include <tenon/scalar_type.h>

namespace tenon {

/// A bool, an int64 or a float64. Like a Python number, it promotes a tensor's dtype only to a
/// higher kind: bfloat16 times 0.5 stays bfloat16. An unsigned integer beyond int64 keeps its value
/// beside floats, and wraps in integer arithmetic, as in ATen.
class TENON_API Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  constexpr Scalar(Half value) : Scalar(float{value}) {}
  constexpr Scalar(BFloat16 value) : Scalar(float{value}) {}
  template <class T>
  requires std::is_integral_v<T>
  constexpr Scalar(T value)
      : integer_(static_cast<int64_t>(+value)), type_(std::is_same_v<T, bool> ? kBool : kLong) {
    if (std::is_unsigned_v<T> && integer_ < 0) type_ = kUnsigned;
  }
  template <class T>
  requires std::is_floating_point_v<T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)), type_(kDouble) {}

  /// kBool, kLong or kDouble.
  constexpr ScalarType type() const { return isUnsigned() ? kLong : type_; }
  constexpr bool isFloatingPoint() const { return type_ == kDouble; }
  constexpr bool isBoolean() const { return type_ == kBool; }
  constexpr bool isIntegral(bool include_bool) const {
    return isIntegralType(type(), include_bool);
  }
  /// Whether the value is an integer of 2^63 or more.
  constexpr bool isUnsigned() const { return type_ == kUnsigned; }

  /// The value as an element type. Throws if it is out of that type's range.
  template <class T>
  T to() const {
    if (CppTypeToScalarType<T>::value != type_) check_fits(CppTypeToScalarType<T>::value);
    if constexpr (isFloatingType(CppTypeToScalarType<T>::value) || std::is_same_v<T, bool>) {
      return static_cast<T>(toDouble());
    } else {
      return static_cast<T>(isFloatingPoint() ? static_cast<int64_t>(real_) : integer_);
    }
  }
  constexpr double toDouble() const {
    if (isUnsigned()) return static_cast<double>(static_cast<uint64_t>(integer_));
    return isFloatingPoint() ? real_ : static_cast<double>(integer_);
  }
  float toFloat() const { return to<float>(); }
  int64_t toLong() const { return to<int64_t>(); }
  /// A negative integer wraps.
  uint64_t toUInt64() const { return static_cast<uint64_t>(isUnsigned() ? integer_ : toLong()); }
  int toInt() const { return to<int>(); }
  constexpr bool toBool() const { return toDouble() != 0; }

  /// Throws if the value is out of the range of `type`.
  void check_fits(ScalarType type) const;

  Scalar operator-() const;

 private:
  static constexpr ScalarType kUnsigned{29};  // ATen's number for uint64.

  union {
    int64_t integer_;
    double real_;
  };
  ScalarType type_;
};

TENON_API std::ostream& operator<<(std::ostream& stream, const Scalar& value);

}  // namespace tenon
