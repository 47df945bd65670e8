// Running a graph node by node.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// The values of arguments, with `lookup` for their variables.
Values resolve(ArrayRef<Argument> arguments, Device device, FunctionRef<Value(Slot)> lookup);

/// Runs a node that is no region. An error says where in the model the node is.
Values run_node(const Node& node, const Values& arguments, Device device);

class Interpreter {
 public:
  /// Is given each node and the work of running it.
  using Watcher = FunctionRef<void(const Node&, FunctionRef<void()>)>;

  explicit Interpreter(Graph graph);

  const Graph& graph() const { return graph_; }

  /// `places` has, by variable, the tensors that regions are to fill. Any others are allocated.
  Values run(ArrayRef<Value> inputs, Device device, TensorList places = {},
             const Watcher* watcher = nullptr) const;

 private:
  Graph graph_;
  std::vector<std::vector<Slot>> last_read_;  ///< By node.
};

}  // namespace tenon::program
