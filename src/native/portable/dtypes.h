// The dtypes as kernels see them. NVRTC cannot read core/dtype_table.h, so the host compiler checks
// this folder's view against it.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Names a dtype in the parameters of a kernel that chooses an element type at run time. The
/// numbers are ScalarType's.
enum class Dtype : int {
  kByte = 0,
  kChar = 1,
  kShort = 2,
  kInt = 3,
  kLong = 4,
  kHalf = 5,
  kFloat = 6,
  kDouble = 7,
  kBool = 11,
  kBFloat16 = 15,
};

#ifndef __CUDACC_RTC__

constexpr Dtype to_kernel_dtype(ScalarType dtype) {
  switch (dtype) {
    case kBool: return Dtype::kBool;
    case kByte: return Dtype::kByte;
    case kChar: return Dtype::kChar;
    case kShort: return Dtype::kShort;
    case kInt: return Dtype::kInt;
    case kLong: return Dtype::kLong;
    case kHalf: return Dtype::kHalf;
    case kBFloat16: return Dtype::kBFloat16;
    case kFloat: return Dtype::kFloat;
    case kDouble: return Dtype::kDouble;
    case kComplexFloat:
    case kComplexDouble:
    case kUInt16:
    case kUInt32:
    case kUInt64:
    case kFloat8_e4m3fn:
    case kFloat8_e5m2: break;
  }
  throw_unexpected_dtype(kAllDtypes, dtype);
}

constexpr bool has_matching_traits(const DtypeInfo& row) {
  if (row.kind == DtypeKind::kComplex) return true;
  bool matches = false;
  visit_dtype<~kComplexDtypes>(row.dtype, [&]<class T>(T) {
    matches = sizeof(T) == row.size && kIsFloating<T> == isFloatingType(row.dtype) &&
              kIsHalf<T> == is_16_bit_float(row.dtype) &&
              CppTypeToScalarType<Acc<T>>::value == row.compute;
  });
  return matches;
}
static_assert(for_every_dtype(has_matching_traits),
              "the type traits in portable/base.h and core/dtype_table.h disagree about a dtype");

#endif

}  // namespace tenon::kernel
