#include "core/dtypes.h"

#include <cmath>
#include <ostream>

namespace tenon {
namespace {

struct Names {
  const char* python;
  const char* aten;
  const char* cpp;
};

Names names_of(ScalarType type) {
  switch (type) {
    case kBool: return {"bool", "Bool", "bool"};
    case kByte: return {"uint8", "Byte", "unsigned char"};
    case kChar: return {"int8", "Char", "signed char"};
    case kShort: return {"int16", "Short", "short int"};
    case kInt: return {"int32", "Int", "int"};
    case kLong: return {"int64", "Long", "long int"};
    case kHalf: return {"float16", "Half", "c10::Half"};
    case kBFloat16: return {"bfloat16", "BFloat16", "c10::BFloat16"};
    case kFloat: return {"float32", "Float", "float"};
    case kDouble: return {"float64", "Double", "double"};
  }
  fail("expected one of Tenon's ten dtypes, got number {}", static_cast<int>(type));
}

}  // namespace

const char* dtype_name(ScalarType type) { return names_of(type).python; }
const char* toString(ScalarType type) { return names_of(type).aten; }
const char* TypeMeta::name() const { return names_of(type_).cpp; }

std::string dtype_names(DtypeSet set) {
  std::string text;
  for (const ScalarType type : kEveryDtype) {
    if (!contains(set, type)) continue;
    set &= ~dtype_set(type);
    if (!text.empty()) text += set == 0 ? " or " : ", ";
    text += dtype_name(type);
  }
  return text;
}

ScalarType promoteTypes(ScalarType left, ScalarType right) {
  if (left == right || right == kBool) return left;
  if (left == kBool) return right;
  if (isFloatingType(left) != isFloatingType(right)) return isFloatingType(left) ? left : right;
  if (elementSize(left) != elementSize(right)) {
    return elementSize(left) > elementSize(right) ? left : right;
  }
  return isFloatingType(left) ? kFloat : kShort;  // float16 with bfloat16; uint8 with int8.
}

Scalar read_scalar(const void* address, ScalarType type) {
  Scalar value;
  visit_dtype(type, [&]<class T>(T) { value = *static_cast<const T*>(address); });
  return value;
}

Scalar narrowed(const Scalar& value, ScalarType type) {
  Scalar result;
  visit_dtype(type, [&]<class T>(T) {
    if (value.isUnsigned()) {
      result = isFloatingType(type) ? static_cast<T>(value.toDouble())
                                    : static_cast<T>(static_cast<int64_t>(value.toUInt64()));
    } else if (value.isFloatingPoint() && isIntegralType(type, /*include_bool=*/false)) {
      result = static_cast<T>(value.toLong());
    } else {
      result = value.isFloatingPoint() ? static_cast<T>(value.toDouble())
                                       : static_cast<T>(value.toLong());
    }
  });
  return result;
}

void Scalar::check_fits(ScalarType type) const {
  bool fits = true;
  if (isFloatingType(type)) {
    fits = !std::isfinite(toDouble()) || std::abs(toDouble()) <= largest_finite(type);
  } else if (type != kBool) {
    const double limit = type == kByte ? 256 : std::ldexp(1, 8 * int(elementSize(type)) - 1);
    // As in ATen, a negative integer wraps into uint8.
    const double lowest = type != kByte ? -limit : isFloatingPoint() ? 0 : -255;
    fits = (type == kLong && type_ == kLong) || (toDouble() >= lowest && toDouble() < limit);
  }
  TENON_CHECK(fits, "expected a value that fits in {}, got {}", type, *this);
}

Scalar Scalar::operator-() const {
  TENON_CHECK(!isBoolean(), "expected a number to negate, got a bool");
  if (isFloatingPoint() || isUnsigned()) return -toDouble();
  return static_cast<int64_t>(0 - static_cast<uint64_t>(integer_));
}

std::ostream& operator<<(std::ostream& stream, ScalarType type) { return stream << toString(type); }
std::ostream& operator<<(std::ostream& stream, TypeMeta type) { return stream << type.name(); }

std::ostream& operator<<(std::ostream& stream, const Scalar& value) {
  if (value.isBoolean()) return stream << (value.toBool() ? "true" : "false");
  if (value.isUnsigned()) return stream << value.toUInt64();
  return value.isFloatingPoint() ? stream << value.toDouble() : stream << value.toLong();
}

}  // namespace tenon
