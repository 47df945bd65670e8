// Describing a compiled graph's nodes to users, as `inspect` and `profile` do.
#pragma once

#include <tenon/program.h>

#include "program/ir/graph.h"

namespace tenon::program {

/// Calls `work`, which runs the node, and reports the back end that it used.
RegionInfo run_and_describe(const Node& node, Device device, FunctionRef<void()> work);

/// Describes each node of a specialised graph. A vendor's library only tells whether it takes a
/// problem when it is asked to solve it, so each distinct GEMM, convolution and the like runs once,
/// on zeros.
std::vector<RegionInfo> describe_by_probing(const Graph& graph, Device device);

}  // namespace tenon::program
