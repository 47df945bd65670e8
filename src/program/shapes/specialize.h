// Shape inference: specialising a graph for inputs of one set of sizes.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Runs the graph on the meta device, from meta tensors and integers. Each tensor variable gets its
/// meta tensor, and each number becomes a literal, except where they depend on data. Throws if a
/// node refuses these sizes. The constants are on `device`.
void specialize(Graph& graph, ArrayRef<Value> inputs, Device device);

/// Returns the first node of a specialised graph whose results depend on data for their shapes, or
/// null if the graph is static.
const Node* first_dynamic_node(const Graph& graph);

/// Gives a node's results the meta tensors that follow from those of its arguments.
void infer_again(Graph& graph, const Node& node);

}  // namespace tenon::program
