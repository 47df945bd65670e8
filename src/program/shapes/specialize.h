// A graph for inputs of one set of sizes.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Runs the graph on the meta device, from meta tensors and integers. Each tensor variable gets its
/// meta tensor, and each number becomes a literal, except where they depend on data.
void specialize(Graph& graph, ArrayRef<Value> inputs, Device device);

/// Whether specialize() found every shape, so that no node needs a value from the device.
bool is_static(const Graph& graph);

/// Gives a node's results the meta tensors that follow from those of its arguments.
void retrace(Graph& graph, const Node& node);

}  // namespace tenon::program
