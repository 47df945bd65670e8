// The dtypes, and promotion between them.
#pragma once

#include <tenon/array_ref.h>
#include <tenon/complex.h>
#include <tenon/export.h>
#include <tenon/float8.h>
#include <tenon/half.h>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <type_traits>

namespace tenon {

/// The type of a tensor's elements. The numbers are ATen's, and later releases may add more.
enum class ScalarType : int8_t {
  Byte = 0,
  Char = 1,
  Short = 2,
  Int = 3,
  Long = 4,
  Half = 5,
  Float = 6,
  Double = 7,
  ComplexFloat = 9,
  ComplexDouble = 10,
  Bool = 11,
  BFloat16 = 15,
  Float8_e5m2 = 23,
  Float8_e4m3fn = 24,
  UInt16 = 27,
  UInt32 = 28,
  UInt64 = 29,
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
inline constexpr ScalarType kComplexFloat = ScalarType::ComplexFloat;
inline constexpr ScalarType kComplexDouble = ScalarType::ComplexDouble;
inline constexpr ScalarType kFloat8_e5m2 = ScalarType::Float8_e5m2;
inline constexpr ScalarType kFloat8_e4m3fn = ScalarType::Float8_e4m3fn;
inline constexpr ScalarType kUInt16 = ScalarType::UInt16;
inline constexpr ScalarType kUInt32 = ScalarType::UInt32;
inline constexpr ScalarType kUInt64 = ScalarType::UInt64;

/// Returns every dtype that the library has.
TENON_API ArrayRef<ScalarType> scalar_types();

/// Returns PyTorch's name for a dtype, such as "float32" or "int64".
TENON_API const char* dtype_name(ScalarType type);

// clang-format off
/// Whether a dtype holds real floating-point numbers. It is false for a dtype that is newer than
/// these headers, whereas Tensor::is_floating_point() asks the library.
constexpr bool isFloatingType(ScalarType type) {
  switch (type) {
    case kFloat8_e5m2: case kFloat8_e4m3fn:
    case kHalf: case kBFloat16: case kFloat: case kDouble: return true;
    case kComplexFloat: case kComplexDouble:
    case kUInt16: case kUInt32: case kUInt64:
    case kBool: case kByte: case kChar: case kShort: case kInt: case kLong: break;
  }
  return false;
}

/// Whether a dtype holds integers. It is false for a dtype that is newer than these headers.
constexpr bool isIntegralType(ScalarType type, bool include_bool) {
  switch (type) {
    case kBool: return include_bool;
    case kUInt16: case kUInt32: case kUInt64:
    case kByte: case kChar: case kShort: case kInt: case kLong: return true;
    case kComplexFloat: case kComplexDouble:
    case kFloat8_e5m2: case kFloat8_e4m3fn:
    case kHalf: case kBFloat16: case kFloat: case kDouble: break;
  }
  return false;
}

namespace detail {

/// Returns 0 for a dtype that these headers do not have.
constexpr size_t known_element_size(ScalarType type) {
  switch (type) {
    case kFloat8_e5m2: case kFloat8_e4m3fn: case kBool: case kByte: case kChar: return 1;
    case kShort: case kUInt16: case kHalf: case kBFloat16: return 2;
    case kInt: case kUInt32: case kFloat: return 4;
    case kLong: case kUInt64: case kDouble: case kComplexFloat: return 8;
    case kComplexDouble: return 16;
  }
  return 0;
}

}  // namespace detail
// clang-format on

constexpr bool isComplexType(ScalarType type) {
  return type == kComplexFloat || type == kComplexDouble;
}

/// Returns the dtype of a complex dtype's parts. Any other dtype stays as it is.
constexpr ScalarType toRealValueType(ScalarType type) {
  if (!isComplexType(type)) return type;
  return type == kComplexDouble ? kDouble : kFloat;
}

/// Returns complex128 for float64 and for itself, and otherwise complex64.
constexpr ScalarType toComplexType(ScalarType type) {
  return toRealValueType(type) == kDouble ? kComplexDouble : kComplexFloat;
}

/// Answers elementSize() for a dtype that is newer than these headers. Throws if there is none.
TENON_API size_t element_size_in_library(ScalarType type);

/// Returns the number of bytes in one element.
constexpr size_t elementSize(ScalarType type) {
  const size_t bytes = detail::known_element_size(type);
  return bytes != 0 ? bytes : element_size_in_library(type);
}

/// Whether a result of dtype `from` may be written to a tensor of dtype `to`.
constexpr bool canCast(ScalarType from, ScalarType to) {
  if (isComplexType(from) || isComplexType(to)) return isComplexType(to);
  return (isFloatingType(to) || !isFloatingType(from)) && (to != kBool || from == kBool);
}

/// Returns the dtype of an operation on tensors of these two dtypes.
TENON_API ScalarType promoteTypes(ScalarType left, ScalarType right);

/// Returns ATen's name for a dtype, such as "Float" or "Long".
TENON_API const char* toString(ScalarType type);
TENON_API std::ostream& operator<<(std::ostream& stream, ScalarType type);

/// Its member `value` is the dtype whose elements have the C++ type T.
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
template <> struct CppTypeToScalarType<uint16_t> { static constexpr ScalarType value = kUInt16; };
template <> struct CppTypeToScalarType<uint32_t> { static constexpr ScalarType value = kUInt32; };
template <> struct CppTypeToScalarType<uint64_t> { static constexpr ScalarType value = kUInt64; };
template <> struct CppTypeToScalarType<Float8_e5m2> { static constexpr ScalarType value = kFloat8_e5m2; };
template <> struct CppTypeToScalarType<Float8_e4m3fn> { static constexpr ScalarType value = kFloat8_e4m3fn; };
// clang-format on
template <class T>
requires(ComplexNumber<T> && !std::is_const_v<T>) struct CppTypeToScalarType<T> {
  static constexpr ScalarType value =
      toComplexType(CppTypeToScalarType<typename T::value_type>::value);
};

/// Tensor::dtype() returns this type. It converts to a ScalarType, and prints as the elements' C++
/// type, as in ATen.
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
