// Tenon under libtorch's names. Only the target tenon::torch puts this on the include path.
#pragma once

#include <ATen/ATen.h>
#include <tenon/checkpoint.h>
#include <tenon/compatibility/namespaces.h>
#include <tenon/compatibility/nested_lists.h>
#include <tenon/data.h>
#include <tenon/nn.h>
#include <tenon/optim.h>

#define TORCH_MODULE TENON_MODULE
#define TORCH_MODULE_IMPL TENON_MODULE_OF
#define TORCH_ARG TENON_OPTION

namespace tenon::cuda {

inline bool cudnn_is_available() { return is_available() && hasCuDNN(); }
/// One generator serves every device.
inline void manual_seed(uint64_t seed) { tenon::manual_seed(seed); }
inline void manual_seed_all(uint64_t seed) { tenon::manual_seed(seed); }

}  // namespace tenon::cuda

namespace torch {

using namespace ::at;
using Dtype = ScalarType;

inline constexpr Dtype kU8 = kUInt8, kI8 = kInt8, kI16 = kInt16, kI32 = kInt32, kI64 = kInt64;
inline constexpr Dtype kF16 = kFloat16, kF32 = kFloat32, kF64 = kFloat64;

/// Copies a number, a vector, or nested lists. Unless the options name a dtype, integers become
/// int64, and floating numbers float32.
inline Tensor tensor(const compatibility::NestedList& values, TensorOptions options = {}) {
  return values.to_tensor(options);
}

}  // namespace torch
