// Running a graph node by node, on a device or on the meta device.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Returns the values of arguments. `lookup` gives those of their variables.
Values resolve(ArrayRef<Argument> arguments, Device device, FunctionRef<Value(VariableId)> lookup);

/// Runs a node that is not a region. An error says where in the model the node is.
Values run_node(const Node& node, const Values& arguments, Device device);

/// Runs a node on meta tensors, which gives the shapes of its results. Returns nothing if they
/// depend on elements, and throws for any other failure.
std::optional<Values> infer(const Node& node, FunctionRef<Value(VariableId)> lookup);

class Interpreter {
 public:
  /// Is called for each node, and must call the function that runs it. It sees the graph too, and
  /// the values of its variables.
  using Watcher = FunctionRef<void(const Node&, FunctionRef<void()>, const Graph&, const Values&)>;

  /// The graph must outlive the interpreter.
  explicit Interpreter(const Graph& graph);

  /// `buffers` holds, by variable, the tensors that regions fill and those that replace constants.
  /// Any other results are allocated.
  Values run(ArrayRef<Value> inputs, Device device, TensorList buffers = {},
             const Watcher* watcher = nullptr) const;

 private:
  const Graph& graph_;
  std::vector<std::vector<VariableId>> last_read_;  ///< Each node ends these variables' lives.
};

/// Runs a region of a specialised graph. `buffers` is as for Interpreter::run().
Values run_region(const Graph& graph, const Node& node, const Values& arguments, Device device,
                  TensorList buffers = {});

}  // namespace tenon::program
