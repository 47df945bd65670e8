// Replacing runs of a specialised graph's nodes by regions, which a back end takes whole.
#pragma once

#include "program/ir/aliases.h"
#include "program/switches.h"

namespace tenon::program {

void segment(Graph& graph, Device device, const Switches& switches);

/// What the segmenters share. A region takes the place of its last node.
class Segmenter {
 public:
  Segmenter(Graph& graph, Device device, const Switches& switches)
      : graph(graph), device(device), switches(switches), aliases(graph), uses(graph) {}

  /// Whether a node can join a region: it is free, and has one result of a known shape, not empty.
  bool can_join(const Node& node) const;
  /// The only reader of a node's result, if that can join a region; else null.
  Node* follower(const Node& node) const;
  /// Undefined for anything but a tensor.
  Tensor meta(const Argument& argument) const {
    return argument.slot != kNoSlot ? graph[argument.slot].meta : Tensor();
  }
  Tensor meta(const Node& node) const { return graph[node.result()].meta; }

  /// `parts` are in the graph's order. The region's result is that of the last.
  static Node& replace(ArrayRef<Node*> parts, Operation operation, std::vector<Argument> arguments);

  Graph& graph;
  const Device device;
  const Switches switches;
  const Aliases aliases;
  const Uses uses;
};

/// An undefined tensor for None.
Tensor tensor_or_none(const Value& value);

/// With bias, residual and activation.
void segment_convolution(const Segmenter& segmenter, Node& node);
void segment_product(const Segmenter& segmenter, Node& node);

/// Chains of pointwise operators, and norms with the chains that lead to them.
void segment_chains(const Segmenter& segmenter);

}  // namespace tenon::program
