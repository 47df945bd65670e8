// The sort engine, which orders the items of portable/order.h.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

/// `items` is contiguous int64 [rows, length, words], and the items of a row are distinct. Returns
/// a tensor like it whose rows start with their `count` smallest items, in order. `items` is
/// overwritten.
Tensor sort_items_cpu(const Tensor& items, int64_t count);
Tensor sort_items_cuda(const Tensor& items, int64_t count);

/// Makes each row start with its item of a given rank, without sorting. `ranks` is contiguous
/// int64.
void select_items_cpu(const Tensor& items, const Tensor& ranks);

}  // namespace tenon::native
