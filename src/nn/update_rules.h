// What the options of SGD, Adam, AdamW and RMSprop mean for the kernels, and for checkpoints.
#pragma once

#include <tenon/optim.h>

#include <variant>

#include "native/fused/optimizer_step.h"

namespace tenon::optim {

struct Rule {
  const char* name;
  kernel::UpdateRule kind;
  kernel::UpdateSettings settings;
  /// These are PyTorch's names for the states. One that the options do not need is null.
  std::array<const char*, kernel::kMostStates> states;
  /// These name the options, and point into them.
  std::vector<std::pair<const char*, std::variant<double*, bool*>>> fields;
};

/// Throws if the options are of another kind, or out of range.
Rule rule_of(OptimizerOptions& options);

}  // namespace tenon::optim
