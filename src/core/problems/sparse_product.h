// A product whose first factor has 2:4 sparsity.
#pragma once

#include <tenon/tensor.h>

namespace tenon {

/// Describes out = a * b + bias, where `a` is compressed. The other two matrices are dense
/// by rows or by columns.
struct SparseProduct {
  Tensor out, a, b;
  Tensor bias;  ///< It is undefined, or has a value for each row.
  int algorithm, split_k, split_k_mode;
};

}  // namespace tenon
