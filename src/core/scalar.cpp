// Scalars: reading, converting, checking and printing them.
#include <cmath>
#include <ostream>

#include "core/dtypes.h"

namespace tenon {
static_assert(sizeof(Scalar) == 24, "a change of layout needs a new TENON_ABI_VERSION");

namespace {

bool fits(const Scalar& number, const DtypeInfo& target) {
  const double value = number.toDouble();
  const DtypeRange& range = target.range;
  switch (target.kind) {
    case DtypeKind::kBoolean: break;
    case DtypeKind::kInteger: {
      // A double rounds the largest int64 values up to 2^63, which the comparison would refuse.
      if (target.dtype == number.type() && !number.isUnsigned()) return true;
      if (target.dtype == kUInt64 && !number.isFloatingPoint()) return true;
      // As in ATen, a negative integer wraps into an unsigned dtype.
      const bool wraps = range.lowest == 0 && !number.isFloatingPoint();
      return value >= (wraps ? -range.largest : range.lowest) &&
             value < std::ldexp(1, range.digits);
    }
    case DtypeKind::kFloating:
    case DtypeKind::kComplex:
      // As in ATen, a number may overflow a float8.
      return target.size == 1 || !std::isfinite(value) || std::abs(value) <= range.largest;
  }
  return true;
}

}  // namespace

Scalar read_scalar(const void* address, ScalarType type) {
  Scalar value;
  visit_dtype<kAnyDtypes>(type, [&]<class T>(T) { value = *static_cast<const T*>(address); });
  return value;
}

Scalar narrowed(const Scalar& value, ScalarType type) {
  if (type == kComplexDouble) return value.toComplexDouble();
  if (type == kComplexFloat) return Complex<float>(value.toComplexDouble());
  if (value.isComplex())
    return type == kBool ? value.toBool() : narrowed(value.toComplexDouble().real(), type);
  Scalar result;
  visit_dtype<kRealDtypes>(type, [&]<class T>(T) {
    if (type == kUInt64 && value.isFloatingPoint()) {
      result = value.to<uint64_t>();
    } else if (value.isUnsigned()) {
      result = isFloatingType(type) ? static_cast<T>(value.toDouble())
                                    : static_cast<T>(static_cast<int64_t>(value.toUInt64()));
    } else if (value.isFloatingPoint() && !isIntegralType(type, /*include_bool=*/false)) {
      result = static_cast<T>(value.toDouble());
    } else {
      result = static_cast<T>(value.toLong());
    }
  });
  return result;
}

void Scalar::check_fits(ScalarType type) const {
  if (type == kBool) return;
  TENON_CHECK(imaginary_ == 0 || isComplexType(type),
              "expected a real number for {}, got an imaginary part of {}", type, imaginary_);
  const DtypeInfo& target = dtype_info(type);
  TENON_CHECK(isComplex() ? fits(real_, target) && fits(imaginary_, target) : fits(*this, target),
              "expected a value that fits in {}, got {}", type, *this);
}

Scalar Scalar::operator-() const {
  TENON_CHECK(!isBoolean(), "expected a number to negate, got a bool");
  if (isComplex()) return Complex(-real_, -imaginary_);
  if (isFloatingPoint() || isUnsigned()) return -toDouble();
  return static_cast<int64_t>(0 - static_cast<uint64_t>(integer_));
}

std::ostream& operator<<(std::ostream& stream, const Scalar& value) {
  if (value.isBoolean()) return stream << (value.toBool() ? "true" : "false");
  if (const Complex<double> parts = value.toComplexDouble(); value.isComplex())
    return stream << '(' << parts.real() << ',' << parts.imag() << ')';
  if (value.isUnsigned()) return stream << value.toUInt64();
  if (value.isFloatingPoint()) return stream << value.toDouble();
  return stream << value.toLong();
}

}  // namespace tenon
