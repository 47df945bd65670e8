// Rewriting a specialised graph by rules that look backwards from one node.
#pragma once

#include <deque>
#include <map>

#include "program/ir/aliases.h"
#include "program/ir/uses.h"

namespace tenon::program {

/// A rule emits new nodes, and returns what the readers of a node's result should read instead. It
/// never changes earlier nodes, which remove_dead_code() drops once nothing reads them.
class Rewriter {
 public:
  using Rule = FunctionRef<std::optional<Argument>(const Node&)>;

  Rewriter(Graph& graph, Device device);

  /// Offers the rule each node that has value semantics and one result, which is not empty. A graph
  /// whose shapes depend on data stays as it is. A Rewriter runs once.
  void run(Rule rule);

  /// Returns the node that defines an argument, if it is one that the rule was offered. With `ops`,
  /// it must also call one of those.
  const Node* producer(const Argument& argument, std::initializer_list<Op> ops = {}) const;
  /// Counts the reads in the graph as it was before the rewrite.
  size_t reads(const Argument& argument) const;

  /// These return an undefined tensor for anything but a tensor variable, or a constant.
  Tensor meta(const Argument& argument) const;
  Tensor constant_of(const Argument& argument) const { return graph.constant_of(argument); }
  /// Returns the value of a number, or of a constant with no dimensions.
  std::optional<double> number(const Argument& argument) const;

  /// The arguments that are left out take their defaults.
  Argument emit(Op op, std::vector<Argument> arguments);
  Argument emit_reshape(const Argument& argument, IntArrayRef sizes);
  Argument emit_cast(const Argument& argument, ScalarType dtype);
  /// Moves the value to the graph's device.
  Argument emit_constant(const Tensor& value);

  Graph& graph;
  const Aliases aliases;

 private:
  const Device device_;
  const Uses uses_;
  const VariableId first_new_;
  const Node* current_ = nullptr;
  std::deque<Node> nodes_;
  std::map<VariableId, const Node*> producers_;
};

/// Copies a constant to the CPU, with a size of 1 in each dimension in which it is broadcast.
Tensor distinct_elements(const Tensor& constant);

}  // namespace tenon::program
