// Describing a compiled graph's nodes to users, as `inspect` and `profile` do.
#pragma once

#include <tenon/program.h>

#include "program/ir/graph.h"

namespace tenon::program {

/// A region reports the back end of its last run, so it must have run.
RegionInfo describe(const Node& node);

/// Describes each node of a graph that has not run. A vendor's library only tells whether it takes
/// a problem when it is asked to run it, so each distinct region runs once, on zeros.
std::vector<RegionInfo> describe_by_probing(const Graph& graph, Device device);

}  // namespace tenon::program
