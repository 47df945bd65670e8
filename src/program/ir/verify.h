// The invariants that every pass must keep.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Throws, naming the node, unless all of this holds in the graph and in its subgraphs:
///
/// - Each variable is defined once, as an input, a constant or a result, before it is read.
/// - Each node has the arguments that its operation takes, and none is marked as removed.
/// - A constant or a meta tensor has the dtype of its variable.
/// - The results of a region have meta tensors.
void verify(const Graph& graph);

}  // namespace tenon::program
