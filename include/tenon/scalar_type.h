// The ten dtypes, and promotion between them.
#pragma once

#include <tenon/export.h>
#include <tenon/half.h>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <type_traits>

namespace tenon {

/// The numbers are ATen's.
enum class ScalarType : int8_t {
  Byte = 0,
  Char = 1,
  Short = 2,
  Int = 3,
  Long = 4,
  Half = 5,
  Float = 6,
  Double = 7,
  Bool = 11,
  BFloat16 = 15,
};

inline constexpr ScalarType kBool = ScalarType::Bool;
inline constexpr ScalarType kByte = ScalarType::Byte, kUInt8 = kByte;
inline constexpr ScalarType kChar = ScalarType::Char, kInt8 = kChar;
inline constexpr ScalarType kShort = ScalarType::Short, kInt16 = kShort;
inline constexpr ScalarType kInt = ScalarType::Int, kInt32 = kInt;
inline constexpr ScalarType kLong = ScalarType::Long, kInt64 = kLong;
inline constexpr ScalarType kHalf = ScalarType::Half, kFloat16 = kHalf;
inline constexpr ScalarType kBFloat16 = ScalarType::BFloat16;
inline constexpr ScalarType kFloat = ScalarType::Float, kFloat32 = kFloat;
inline constexpr ScalarType kDouble = ScalarType::Double, kFloat64 = kDouble;

constexpr bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || type == kHalf || type == kBFloat16;
}

constexpr bool isIntegralType(ScalarType type, bool include_bool) {
  return !isFloatingType(type) && (include_bool || type != kBool);
}

/// Bytes in one element.
constexpr size_t elementSize(ScalarType type) {
  if (type == kFloat || type == kInt) return 4;
  if (type == kDouble || type == kLong) return 8;
  return type == kHalf || type == kBFloat16 || type == kShort ? 2 : 1;
}

/// Whether a result of dtype `from` may be written to a tensor of dtype `to`.
constexpr bool canCast(ScalarType from, ScalarType to) {
  return (isFloatingType(to) || !isFloatingType(from)) && (to != kBool || from == kBool);
}

/// The dtype of an operation on tensors of these two dtypes.
TENON_API ScalarType promoteTypes(ScalarType left, ScalarType right);

/// ATen's name: "Float", "Long".
TENON_API const char* toString(ScalarType type);
TENON_API std::ostream& operator<<(std::ostream& stream, ScalarType type);

/// The dtype whose elements have the C++ type T, as `value`.
template <class T>
struct CppTypeToScalarType;
template <class T>
struct CppTypeToScalarType<const T> : CppTypeToScalarType<T> {};
// clang-format off
template <> struct CppTypeToScalarType<bool> { static constexpr ScalarType value = kBool; };
template <> struct CppTypeToScalarType<uint8_t> { static constexpr ScalarType value = kByte; };
template <> struct CppTypeToScalarType<int8_t> { static constexpr ScalarType value = kChar; };
template <> struct CppTypeToScalarType<int16_t> { static constexpr ScalarType value = kShort; };
template <> struct CppTypeToScalarType<int32_t> { static constexpr ScalarType value = kInt; };
template <> struct CppTypeToScalarType<int64_t> { static constexpr ScalarType value = kLong; };
template <> struct CppTypeToScalarType<Half> { static constexpr ScalarType value = kHalf; };
template <> struct CppTypeToScalarType<BFloat16> { static constexpr ScalarType value = kBFloat16; };
template <> struct CppTypeToScalarType<float> { static constexpr ScalarType value = kFloat; };
template <> struct CppTypeToScalarType<double> { static constexpr ScalarType value = kDouble; };
// clang-format on

/// What Tensor::dtype() returns: a ScalarType that prints as its C++ type, as in ATen.
class TENON_API TypeMeta {
 public:
  constexpr explicit TypeMeta(ScalarType type) : type_(type) {}
  constexpr operator ScalarType() const { return type_; }
  constexpr ScalarType toScalarType() const { return type_; }
  constexpr size_t itemsize() const { return elementSize(type_); }
  const char* name() const;

 private:
  ScalarType type_;
};

TENON_API std::ostream& operator<<(std::ostream& stream, TypeMeta type);

}  // namespace tenon
