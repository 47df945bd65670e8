// What a meta function returns, and allocating a tensor from it.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

struct TensorSpec {
  Shape shape = {};
  ScalarType dtype = kFloat;
  Shape strides = {};   ///< None for a contiguous tensor.
  bool defined = true;  ///< False for a result that was not asked for.
};

/// The sizes and dtype of `tensor`, dense in `format`. Preserve keeps its order of dimensions.
TensorSpec spec_like(const Tensor& tensor, MemoryFormat format = MemoryFormat::Contiguous);

/// An uninitialised tensor.
Tensor allocate(const TensorSpec& spec, Device device, bool pinned = false);

/// Gives `tensor` these sizes and strides, growing its storage if need be. Keeps the old bytes.
void resize(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides);

/// `device` with the index that its tensors have. Throws if there is no such device.
Device resolve(Device device);

/// Whether the strides are these wherever the size is above 1.
bool has_strides(const Tensor& tensor, IntArrayRef strides);

}  // namespace tenon::native
