// What the optimisers and the collectives need from libtenon, beyond its public API.
#pragma once

#include <tenon/tensor.h>

#include "native/portable/optimizer_rules.h"

namespace tenon::detail::fused {

struct UpdatedTensor {
  Tensor value, grad;
  /// These have the layout of `value`. Those that the rule lacks are undefined.
  std::array<Tensor, kernel::kMostStates> states;
  /// It holds two int32: the number of earlier steps, and a 0 that a GPU's blocks count in.
  Tensor counter;
};

struct OptimizerStep {
  kernel::UpdateRule rule;
  kernel::UpdateSettings settings;
  /// It is a float64 on the tensors' device, so that a captured step follows a schedule.
  Tensor rate;
  /// They are real, dense and not empty, and have one dtype, one device and the same set of states.
  std::vector<UpdatedTensor> tensors;
};

TENON_API void run_step(const OptimizerStep& step);

/// Whether this thread is recording a cuda::Graph.
TENON_API bool is_capturing();

}  // namespace tenon::detail::fused
