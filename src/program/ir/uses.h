// Use-def chains: which node defines each variable, and which nodes read it.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Describes the graph as it was at construction. Nodes are named by their indices.
class Uses {
 public:
  static constexpr int kNone = -1;

  explicit Uses(const Graph& graph);

  int producer(VariableId id) const { return id == kNoVariable ? kNone : producers_[id]; }
  /// Lists the readers in order and with repeats. The outputs count as a node after the last.
  const std::vector<int>& readers(VariableId id) const { return readers_[id]; }
  /// Returns the node that reads the variable, if there is one such node and it does so once.
  int only_reader(VariableId id) const;
  /// Returns the variable's producer if it also has an only reader.
  int private_producer(VariableId id) const {
    return only_reader(id) != kNone ? producer(id) : kNone;
  }
  /// Whether anything reads a node's results after its first.
  bool reads_later_results(const Node& node) const;

 private:
  int end_;
  std::vector<int> producers_;
  std::vector<std::vector<int>> readers_;
};

/// Whether the graph itself allocated the memory of the first argument of the node at `index`, and
/// afterwards only that node's results can reach it.
bool is_last_to_see_memory(const Graph& graph, const Uses& uses, int index);

}  // namespace tenon::program
