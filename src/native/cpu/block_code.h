// The compiled steps of a kernel program, other than formulas and casts.
#pragma once

#include "core/dtypes.h"

namespace tenon::native {

/// Each function takes a block that holds `rows` rows of `length` values of a compute dtype.
struct BlockCode {
  using Fold = void (*)(const void* block, int64_t rows, int64_t length, double* results);

  /// These join each row into its result.
  Fold sum_rows, max_rows;
  /// These join each column into its result.
  Fold sum_columns, max_columns;
  /// Adds each row's dot product with the same row of `other` to its result.
  void (*dot_rows)(const void* block, const void* other, int64_t rows, int64_t length,
                   double* results);
  /// Fills each row with its value. It may write up to kMaxLanes values past the last row.
  void (*expand)(const void* values, int64_t rows, int64_t length, void* block);
};

BlockCode block_code(ScalarType compute);

}  // namespace tenon::native
