// Bringing the arguments of layers into the form that kernels take. Several families share these.
#pragma once

#include "native/dispatch/tensor_spec.h"

namespace tenon::native {

/// This mask reduces every dimension of [N, C, ...] except the channels.
inline constexpr uint64_t kAllButChannels = ~uint64_t{2};

/// Returns one value for each of `count` dimensions, repeating `values` if it holds only one.
/// Throws unless each is from `least` to 2^31 - 1. `name` is the argument's, for the error.
Shape per_dimension(IntArrayRef values, int64_t count, const char* name, int64_t least);

/// Views `values` of shape [C] as [C, 1...], which broadcasts with a tensor [N, C, ...] of this
/// rank. An undefined tensor stays undefined.
Tensor per_channel(const Tensor& values, int64_t rank);

/// Returns `tensor` in the dtype that its device's GEMM takes. The CPU's BLAS has no 16-bit floats,
/// so they are widened there, while a GPU multiplies them fastest as they are.
inline Tensor gemm_operand(const Tensor& tensor) {
  return tensor.is_cpu() ? widened(tensor) : tensor;
}

}  // namespace tenon::native
