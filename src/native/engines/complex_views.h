// Real views of complex tensors, through which the engines reach them.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

// These three show the memory as it is, whether or not the tensor is conjugated.

/// Views the tensor with a new last dimension, which holds the real and the imaginary part.
Tensor pairs_of(const Tensor& tensor);
/// Does the same with a new first dimension.
inline Tensor planes_of(const Tensor& tensor) { return pairs_of(tensor).movedim(-1, 0); }
/// Views the real parts for a `part` of 0, and the imaginary ones for 1.
Tensor part_of(const Tensor& tensor, int64_t part);

/// Returns a view that shows the conjugates of a complex tensor.
Tensor conjugated(const Tensor& tensor);

/// Returns `tensor`, or a copy if it is conjugated, so that its memory holds its elements.
inline Tensor resolved(const Tensor& tensor) {
  return impl(tensor).conjugated ? tensor.clone() : tensor;
}

/// Returns `tensor` with its memory conjugated exactly if that of `model` is. Adding or moving the
/// pairs of one to those of the other then gives the right elements.
inline Tensor conjugated_like(const Tensor& tensor, const Tensor& model) {
  return impl(model).conjugated ? conjugated(resolved(conjugated(tensor))) : resolved(tensor);
}

}  // namespace tenon::native
