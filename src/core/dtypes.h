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

/// Of a floating dtype.
double largest_finite(ScalarType type);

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
