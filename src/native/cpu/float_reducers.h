// The common reducers on dense float32, which they read where it lies.
#pragma once

#include "native/engines/reduction.h"

namespace tenon::native {

/// The states are those of reducer_code(). Either function may be null.
struct FloatReducer {
  /// Adds a run to one state. `index` is the place of its first element.
  void (*add_run)(void* state, const float* x, const float* y, int64_t count, int64_t index);
  /// Adds each column to its state. There are at most kBlock.
  void (*add_columns)(void* states, const float* x, const float* y, int64_t columns, int64_t rows,
                      int64_t pitch);
};

FloatReducer float_reducer(Reducer reducer, double parameter);

}  // namespace tenon::native
