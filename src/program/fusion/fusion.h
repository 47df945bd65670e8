// Fusion: replacing runs of a specialised graph's nodes by regions, each of which is one kernel.
#pragma once

#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/switches.h"

namespace tenon::program {

void fuse(Graph& graph, Device device, const Switches& switches);

/// Makes one region of a layer's rotary embeddings and its writes to a key-value cache. This must
/// come before compose_views(), which respells the slices that it looks for.
void fuse_heads(Graph& graph, Device device, const Switches& switches);

/// Holds what the stages of fusion share. A region takes the place of its last node.
class Fuser {
 public:
  Fuser(Graph& graph, Device device, const Switches& switches);

  /// Whether a node can join a region. It must have value semantics and one result, whose shape is
  /// known and not empty.
  bool can_join(const Node& node) const;
  /// Whether a node's result may reach `reader` inside a kernel, without being rounded and stored.
  /// That is not so where it could change a comparison or another decision further on.
  bool may_skip_rounding(const Node& node, const Node& reader) const;
  /// Returns the only reader of a node's result, if the two can share a region. Otherwise it
  /// returns null.
  Node* follower(const Node& node) const;

  /// Returns an undefined tensor for anything but a tensor variable.
  Tensor meta(const Argument& argument) const {
    return argument.id != kNoVariable ? graph[argument.id].meta : Tensor();
  }
  Tensor meta(const Node& node) const { return graph[node.result()].meta; }

  /// Replaces `parts`, which are in the graph's order, by a region with the results of the last.
  static Node& replace(ArrayRef<Node*> parts, fused::KernelPtr kernel,
                       std::vector<Argument> arguments);

  Graph& graph;
  const Device device;
  const Switches switches;
  const Aliases aliases;
  const Uses uses;

 private:
  std::vector<bool> feeds_decision_;  ///< This has an entry for each variable.
};

/// These two take the bias, the residual and the activation into the kernel's epilogue.
void fuse_convolution(const Fuser& fuser, Node& node);
void fuse_gemm(const Fuser& fuser, Node& node);

/// Lets each layer with an int8 weight read its dequantised input as integers, and quantise its
/// result.
void fuse_integer_layers(Graph& graph, Device device, const Switches& switches);

/// Gives attention the extents of its mask, which the layers share, and in a generic graph keeps it
/// from a back end that compiles for each shape.
void fuse_attention(Graph& graph);

/// Describes a layer or RMS norm that can join a region.
std::optional<fused::NormSettings> norm_of(const Fuser& fuser, const Node& node);

/// Returns the RMS norm whose result only this sum reads, if the two can share a region. Models
/// that normalise what each block adds, as Gemma does, have such sums.
Node* norm_added_by(const Fuser& fuser, const Node& sum);

/// Fuses chains of pointwise operators, and norms with the chains that lead to them.
void fuse_chains(const Fuser& fuser);

}  // namespace tenon::program
