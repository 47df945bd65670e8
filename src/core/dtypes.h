// Sets of dtypes, the types that arithmetic uses, and the switch from a dtype to a C++ type.
#pragma once

#include "core/check.h"

namespace tenon {

inline constexpr ScalarType kEveryDtype[] = {kBool, kByte, kChar,     kShort, kInt,
                                             kLong, kHalf, kBFloat16, kFloat, kDouble};

/// One bit for each dtype.
using DtypeSet = uint32_t;

template <class... Types>
constexpr DtypeSet dtype_set(Types... types) {
  return ((DtypeSet{1} << static_cast<int>(types)) | ...);
}
constexpr bool contains(DtypeSet set, ScalarType type) { return (set & dtype_set(type)) != 0; }

inline constexpr DtypeSet kFloatingDtypes = dtype_set(kHalf, kBFloat16, kFloat, kDouble);
inline constexpr DtypeSet kIntegerDtypes = dtype_set(kByte, kChar, kShort, kInt, kLong);
inline constexpr DtypeSet kNumericDtypes = kFloatingDtypes | kIntegerDtypes;
inline constexpr DtypeSet kAllDtypes = kNumericDtypes | dtype_set(kBool);

/// "float32", as in PyTorch.
const char* dtype_name(ScalarType type);

/// "int32 or int64".
std::string dtype_names(DtypeSet set);

/// The numbers that a floating dtype can hold.
struct FloatFormat {
  int digits;  ///< The significand has this many bits, with the implicit one.
  double smallest_normal, largest;
};

constexpr FloatFormat float_format(ScalarType type) {
  if (type == kHalf) return {11, 0x1p-14, 65504};
  if (type == kBFloat16) return {8, 0x1p-126, 0x1.fep127};
  if (type == kFloat) return {24, 0x1p-126, 0x1.fffffep127};
  return {53, 0x1p-1022, 0x1.fffffffffffffp1023};
}

constexpr double largest_finite(ScalarType type) { return float_format(type).largest; }

constexpr bool is_16_bit_float(ScalarType type) { return type == kHalf || type == kBFloat16; }

/// Whether every value of the floating dtype `from` is one of the floating dtype `to`.
constexpr bool holds_exactly(ScalarType to, ScalarType from) {
  return float_format(to).digits >= float_format(from).digits &&
         largest_finite(to) >= largest_finite(from);
}

/// What arithmetic on a dtype runs in: float32, float64 or int64.
constexpr ScalarType compute_dtype(ScalarType type) {
  if (!isFloatingType(type)) return kLong;
  return type == kDouble ? kDouble : kFloat;
}

/// Calls `work(T{})` with the element type of `type`. Only those in kSet are instantiated.
template <DtypeSet kSet = kAllDtypes, class Work>
void visit_dtype(ScalarType type, Work&& work) {
  const auto attempt = [&]<class T>(T zero) {
    if constexpr (contains(kSet, CppTypeToScalarType<T>::value)) {
      if (type == CppTypeToScalarType<T>::value) {
        work(zero);
        return true;
      }
    }
    return false;
  };
  const bool found = attempt(float{}) || attempt(double{}) || attempt(int64_t{}) ||
                     attempt(BFloat16{}) || attempt(Half{}) || attempt(int32_t{}) ||
                     attempt(bool{}) || attempt(uint8_t{}) || attempt(int8_t{}) ||
                     attempt(int16_t{});
  TENON_CHECK(found, "expected a tensor of dtype {}, got {}", dtype_names(kSet), type);
}

/// The element at a host address.
Scalar read_scalar(const void* address, ScalarType type);

/// `value` after a cast to `type`, which rounds floats and wraps integers.
Scalar narrowed(const Scalar& value, ScalarType type);

}  // namespace tenon
