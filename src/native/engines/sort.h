// The sort engine, which also selects by rank. It is stable, and NaN is its largest value.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

/// The results have the input's sizes, except along the sorted dimension, where they keep as many
/// of the first elements as they hold. They are not empty.
struct Sorting {
  Tensor input;
  bool descending = false;
  Tensor values;  ///< These may be undefined.
  Tensor indices;
  /// If this int64 tensor is defined, it names the one element to keep of each row.
  Tensor ranks = {};
};

void sort_along(const Sorting& sorting, int64_t dim);

/// All the tensors are contiguous matrices.
void sort_rows_cuda(const Sorting& sorting);

// The CPU orders the items of portable/order.h. `items` is contiguous int64 [rows, length, words].

/// Makes each row start with its `count` smallest items, in order.
void sort_items_cpu(const Tensor& items, int64_t count);
/// Makes each row start with its item of a given rank, without sorting. `ranks` is contiguous.
void select_items_cpu(const Tensor& items, const Tensor& ranks);

}  // namespace tenon::native
