// A segmented reduction on the CPU: each bag of indices reduces its rows of a table to one row.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

enum class BagMode { kSum, kMean, kMax };

/// All the tensors are on the CPU, the integer ones are contiguous int64, and the indices and the
/// offsets are in range.
struct Bags {
  BagMode mode;
  Tensor table;  ///< It is [entries, width] in any floating dtype.
  Tensor indices;
  Tensor offsets;  ///< A bag ends at the next offset, or without one at the end of the indices.
  Tensor weights;  ///< If this is defined, it has a factor for each index, in the compute dtype.
  int64_t padding_index;  ///< This index is skipped.

  Tensor out;    ///< It is contiguous [bags, width] in the compute dtype. An empty bag gets 0.
  Tensor sizes;  ///< This receives the number of rows in each bag.
  Tensor max_indices;  ///< With kMax, this receives the index of each maximum.
};

void reduce_bags_cpu(const Bags& bags);

}  // namespace tenon::native
