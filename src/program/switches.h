// The optimisations, each of which a user can turn off.
#pragma once

#include <bitset>

#include "core/check.h"

namespace tenon::program {

enum Optimization {
  kDeadCode,
  kConstants,
  kBatchNorm,
  kSubexpressions,
  kNoOps,
  kRmsNorm,
  kActivations,
  kFindAttention,
  kSimplifyAttention,
  kProjections,
  kChannelsLast,
  kDenseRows,
  kViews,
  kConvolutions,
  kProducts,
  kFastGelu,
  kPointwise,
  kNorms,
  kHeads,
  kCaches,
  kCompileOnce,
  kMemoryPlan,
  kReplay,
  kQuantized,
  kOptimizationCount
};

inline constexpr std::array<std::string_view, kOptimizationCount> kOptimizationNames = {
    "dead_code",          "fold_constants",    "fold_batch_norm",  "share_subexpressions",
    "remove_no_ops",      "find_rms_norm",     "find_activations", "find_attention",
    "simplify_attention", "merge_projections", "channels_last",    "keep_rows_dense",
    "compose_views",      "fuse_convolutions", "fuse_products",    "fast_gelu",
    "fuse_pointwise",     "fuse_norms",        "fuse_heads",       "update_in_place",
    "compile_once",       "plan_memory",       "replay",           "quantized_layers"};

/// Which are on.
using Switches = std::bitset<kOptimizationCount>;

}  // namespace tenon::program
