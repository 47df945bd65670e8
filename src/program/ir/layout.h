// Dimension orders. An order lists a tensor's dimensions from the fastest in memory to the slowest.
#pragma once

#include <tenon/tensor.h>

#include "core/small_vector.h"

namespace tenon::program {

/// Returns the order of these strides. Among equal strides, the later dimension is the faster.
Shape order_of(IntArrayRef strides);

/// Returns dense strides in `order`. If the order is for another rank, as happens when `squeeze`
/// meets a dynamic size of 1, they are contiguous.
Shape strides_in_order(IntArrayRef sizes, IntArrayRef order);

Tensor empty_in_order(IntArrayRef sizes, IntArrayRef order, TensorOptions options);

/// Returns `tensor` if it is dense in `order`, or else a copy that is.
Tensor laid_out(const Tensor& tensor, IntArrayRef order);

/// Returns a tensor on the meta device with the same sizes, strides, offset and storage size.
Tensor meta_like(const Tensor& tensor, std::optional<ScalarType> dtype = std::nullopt);

/// Returns how many elements of the tensor's dtype its storage holds.
int64_t storage_size(const Tensor& tensor);
/// Returns a 1-d view of the tensor's whole storage.
Tensor whole_storage(const Tensor& tensor);

}  // namespace tenon::program
