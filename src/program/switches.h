// The optimisations, each of which a user can turn off.
#pragma once

#include <bitset>

#include "core/check.h"

namespace tenon::program {

enum Optimization {
  kDeadCode,
  kConstants,
  kBatchNorm,
  kRmsNorm,
  kProjections,
  kChannelsLast,
  kViews,
  kConvolutions,
  kProducts,
  kFastGelu,
  kPointwise,
  kNorms,
  kMemoryPlan,
  kReplay,
  kOptimizationCount
};

inline constexpr std::array<std::string_view, kOptimizationCount> kOptimizationNames = {
    "dead_code",      "fold_constants", "fold_batch_norm",   "find_rms_norm", "merge_projections",
    "channels_last",  "compose_views",  "fuse_convolutions", "fuse_products", "fast_gelu",
    "fuse_pointwise", "fuse_norms",     "plan_memory",       "replay"};

/// Which are on.
using Switches = std::bitset<kOptimizationCount>;

}  // namespace tenon::program
