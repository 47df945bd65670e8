// Finding the values whose last bits may decide a comparison, so that rewrites leave them alone.
#pragma once

#include "program/ir/aliases.h"

namespace tenon::program {

/// A decision turns the smallest change of a float into a jump, as comparisons, `floor` and casts
/// to integers do.
bool is_decision(const Graph& graph, const Node& node);

/// Marks the variables that lead to a decision. The search stops at GEMMs and convolutions, whose
/// last bits are not PyTorch's in any case.
std::vector<bool> find_decision_inputs(const Graph& graph, const Aliases& aliases);

}  // namespace tenon::program
