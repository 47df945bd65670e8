// What a meta function returns, and allocating a tensor from it.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

struct TensorSpec {
  Shape shape = {};
  ScalarType dtype = kFloat;
  Shape strides = {};   ///< A contiguous tensor needs none.
  bool defined = true;  ///< This is false for a result that was not asked for.
};

/// Returns the sizes and dtype of `tensor`, dense in `format`. Preserve keeps its order of
/// dimensions.
TensorSpec spec_like(const Tensor& tensor, MemoryFormat format = MemoryFormat::Contiguous);

/// Returns an uninitialised tensor.
Tensor allocate(const TensorSpec& spec, Device device, bool pinned = false);

/// Gives `tensor` these sizes and strides, growing its storage if need be. Keeps the old bytes.
void resize(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides);

/// Returns `device` with the index that its tensors have. Throws if there is no such device.
Device resolve(Device device);

/// Whether the strides are these wherever the size is above 1.
bool has_strides(const Tensor& tensor, IntArrayRef strides);

/// Returns `tensor`, or a 0-d one viewed as 1-d.
Tensor with_a_dim(const Tensor& tensor);

/// Returns `tensor` in its compute dtype. An undefined one stays so.
Tensor widened(const Tensor& tensor);

/// Returns `out` if it is contiguous, else a new tensor that is, for the caller to fill and copy to
/// it.
Tensor contiguous_target(const Tensor& out);

/// Returns the products of the sizes before `dim`, at it, and after it.
std::array<int64_t, 3> around_dim(const Tensor& tensor, int64_t dim);

}  // namespace tenon::native
