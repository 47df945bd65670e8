// Sets of dtypes, questions that the dtype table answers, and the switch from a dtype to its type.
#pragma once

#include "core/check.h"
#include "core/dtype_table.h"

namespace tenon {

/// A set of dtypes has one bit for each dtype's number.
using DtypeSet = uint32_t;

template <class... Types>
constexpr DtypeSet dtype_set(Types... types) {
  return ((DtypeSet{1} << static_cast<int>(types)) | ...);
}
constexpr bool contains(DtypeSet set, ScalarType type) { return (set & dtype_set(type)) != 0; }

// These are the groups of native_functions.yaml. A new dtype joins kAnyDtypes but not
// kAllDtypes, so that each operator and kernel opts in to it.
inline constexpr DtypeSet kFloatingDtypes = dtype_set(kHalf, kBFloat16, kFloat, kDouble);
inline constexpr DtypeSet kIntegerDtypes = dtype_set(kByte, kChar, kShort, kInt, kLong);
inline constexpr DtypeSet kNumericDtypes = kFloatingDtypes | kIntegerDtypes;
inline constexpr DtypeSet kAllDtypes = kNumericDtypes | dtype_set(kBool);
// As in ATen, these mostly store and move numbers, and they do not promote.
inline constexpr DtypeSet kUnsignedDtypes = dtype_set(kUInt16, kUInt32, kUInt64);
inline constexpr DtypeSet kFloat8Dtypes = dtype_set(kFloat8_e4m3fn, kFloat8_e5m2);
inline constexpr DtypeSet kRealDtypes = kAllDtypes | kUnsignedDtypes | kFloat8Dtypes;
inline constexpr DtypeSet kComplexDtypes = dtype_set(kComplexFloat, kComplexDouble);
inline constexpr DtypeSet kAnyDtypes = kRealDtypes | kComplexDtypes;

/// Returns a list for a message, such as "int32 or int64".
std::string dtype_names(DtypeSet set);

constexpr const DtypeRange& dtype_range(ScalarType type) { return dtype_info(type).range; }
constexpr double largest_finite(ScalarType type) { return dtype_range(type).largest; }

/// Returns the distance from 1 to the next number of a floating dtype.
constexpr double epsilon_of(ScalarType type) {
  return 1 / static_cast<double>(int64_t{1} << (dtype_range(type).digits - 1));
}

constexpr bool is_16_bit_float(ScalarType type) {
  return isFloatingType(type) && elementSize(type) == 2;
}

constexpr bool is_floating_or_complex(ScalarType type) {
  return isFloatingType(type) || isComplexType(type);
}

/// Returns the dtype of a quotient or a root of `type`, which for integers and bools is float32.
constexpr ScalarType inexact_dtype(ScalarType type) {
  return is_floating_or_complex(type) ? type : kFloat;
}

/// Whether every value of `from` is a value of `to`. The two dtypes must be of the same kind.
constexpr bool holds_exactly(ScalarType to, ScalarType from) {
  const DtypeRange& outer = dtype_range(to);
  const DtypeRange& inner = dtype_range(from);
  return outer.digits >= inner.digits && outer.lowest <= inner.lowest &&
         outer.largest >= inner.largest;
}

/// Returns the dtype in which arithmetic on `type` runs: float32, float64, int64, or a complex
/// dtype itself.
constexpr ScalarType compute_dtype(ScalarType type) { return dtype_info(type).compute; }

[[noreturn]] void throw_unexpected_dtype(DtypeSet expected, ScalarType type);

/// Calls `work(T{})`, where T is the element type of `type`. Only the dtypes in kSet are
/// instantiated, and any other throws.
template <DtypeSet kSet = kAllDtypes, class Work>
constexpr void visit_dtype(ScalarType type, Work&& work) {
  const auto visit = [&]<class T>(T zero) {
    if constexpr (contains(kSet, CppTypeToScalarType<T>::value)) {
      work(zero);
    } else {
      throw_unexpected_dtype(kSet, type);
    }
  };
  switch (type) {
    case kBool: return visit(bool{});
    case kByte: return visit(uint8_t{});
    case kChar: return visit(int8_t{});
    case kShort: return visit(int16_t{});
    case kInt: return visit(int32_t{});
    case kLong: return visit(int64_t{});
    case kHalf: return visit(Half{});
    case kBFloat16: return visit(BFloat16{});
    case kFloat: return visit(float{});
    case kDouble: return visit(double{});
    case kUInt16: return visit(uint16_t{});
    case kUInt32: return visit(uint32_t{});
    case kUInt64: return visit(uint64_t{});
    case kFloat8_e4m3fn: return visit(Float8_e4m3fn{});
    case kFloat8_e5m2: return visit(Float8_e5m2{});
    case kComplexFloat: return visit(Complex<float>{});
    case kComplexDouble: return visit(Complex<double>{});
  }
  throw_unexpected_dtype(kSet, type);
}

/// Returns the element at a host address.
Scalar read_scalar(const void* address, ScalarType type);

/// Returns `value` after a cast to `type`, which rounds floats, wraps integers and may drop an
/// imaginary part.
Scalar narrowed(const Scalar& value, ScalarType type);

constexpr Scalar conjugate(const Scalar& value) {
  const Complex<double> parts = value.toComplexDouble();
  return value.isComplex() ? Complex(parts.real(), -parts.imag()) : value;
}

}  // namespace tenon
