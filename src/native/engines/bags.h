// A segmented reduction: each bag of indices reduces its rows of a table to one row.
#pragma once

#include <tenon/tensor.h>

#include "native/portable/bags.h"

namespace tenon::native {

using kernel::BagMode;

/// The integer tensors are contiguous int64. A bad index or offset throws as in gather_indexed().
struct Bags {
  BagMode mode;
  Tensor table;  ///< It is [entries, width] in any floating dtype.
  Tensor indices;
  Tensor offsets;  ///< A bag ends at the next offset, or without one at the end of the indices.
  Tensor weights;  ///< If this is defined, it has a factor for each index, in the compute dtype.
  int64_t padding_index;  ///< This index is skipped.

  Tensor out;    ///< It is contiguous [bags, width] in the table's dtype. An empty bag gets 0.
  Tensor sizes;  ///< This receives the number of rows in each bag.
  Tensor max_indices;  ///< With kMax, this receives the index of each maximum.
};

void reduce_bags(const Bags& bags);

/// Returns the bag that each of `count` indices belongs to, and checks the offsets.
Tensor number_bags(const Tensor& offsets, int64_t count);

/// Returns the dot product of each index's row of the table and its bag's row of `grad`. That is 0
/// for the padding index, and past the last bag.
Tensor dot_with_bags(const Tensor& table, const Tensor& indices, const Tensor& grad,
                     const Tensor& bag_of, int64_t padding_index);

/// The indices and the offsets are in range, and `out` has the compute dtype.
void reduce_bags_cpu(const Bags& bags);

}  // namespace tenon::native
