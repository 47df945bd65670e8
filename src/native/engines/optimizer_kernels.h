// The back ends of an optimiser's step.
#pragma once

#include "native/portable/optimizer_rules.h"

namespace tenon::native {

/// Both functions also count the step.
struct ParameterUpdates {
  kernel::UpdateRule rule;
  int states;  ///< Bit i says that state i exists.
  ScalarType dtype;
  kernel::UpdateSettings settings;
  const double* rate;
  ArrayRef<kernel::UpdatedArrays> arrays;
};

void update_parameters_cpu(const ParameterUpdates& updates);
void update_parameters_cuda(const ParameterUpdates& updates);

}  // namespace tenon::native
