// The rows engine: softmax and the norms, over each row of a contiguous matrix.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

class Expression;

enum class RowOperation {
  kSoftmax,
  kLogSoftmax,
  kSafeSoftmax,  ///< A row of -inf gives zeros, and `mean` receives each row's logsumexp.
  kLayerNorm,
  kRmsNorm,
  kNormalize,  ///< Each row is divided by its 2-norm, or by eps if that is larger.
};

/// All the tensors are contiguous. The last five are optional.
struct Rows {
  RowOperation operation;
  int64_t length;
  const Tensor& input;
  const Tensor& out;
  double eps = 0;
  Tensor weight = {}, bias = {};  ///< These have one value for each column, and the same dtype.
  Tensor mean = {}, rstd = {};    ///< These receive one value for each row, in the compute dtype.
  Tensor addend = {};             ///< A GPU adds this to an RMS norm's result. It is like `out`.
};

void map_rows_cpu(const Rows& rows);
void map_rows_cuda(const Rows& rows);

inline void map_rows(const Rows& rows) {
  if (rows.input.is_cpu()) return map_rows_cpu(rows);
  map_rows_cuda(rows);
}

/// Fuses `source` into the row operation as its input, and writes that value to `rows.input` only
/// if `stores_input`. Returns false, having written nothing, unless the rows are aligned and fit in
/// registers.
bool try_map_computed_rows_cuda(const Rows& rows, const Expression& source, bool stores_input);

}  // namespace tenon::native
