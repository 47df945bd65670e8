// The compiled reducers, each as a few loops over arrays of states.
#pragma once

#include "native/engines/reduction.h"
#include "native/portable/reducers.h"

namespace tenon::native {

/// Holds one reducer's loops. Floats accumulate in double, and integers in int64. State i takes
/// element i.
struct ReducerCode {
  size_t state_bytes;
  void (*start)(void* states, double seed, int64_t count);
  /// Element i has the place `index + i * index_step`.
  void (*add)(void* states, const void* x, const void* y, int64_t count, int64_t index,
              int64_t index_step);
  void (*merge)(void* states, const void* others, int64_t count);
  /// Stores the results of at most kBlock outputs that are neighbours in the fastest kept
  /// dimension.
  void (*finish)(const void* states, int64_t count, const kernel::Reduction& reduction,
                 int64_t first_output);
};

ReducerCode reducer_code(Reducer reducer, bool floating);

}  // namespace tenon::native
