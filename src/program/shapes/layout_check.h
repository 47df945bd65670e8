// A plan lays out every input as the example was, whatever strides the caller gives it. For a graph
// that reads strides, or writes through a `reshape` that may or may not copy, PyTorch's result can
// then differ. This check finds such calls and refuses them.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

class LayoutCheck {
 public:
  LayoutCheck() = default;
  /// The graph must still compute with PyTorch's layouts, so no pass may have changed them yet.
  explicit LayoutCheck(const Graph& graph);

  /// Whether the strides of the inputs can change the results.
  bool depends_on_strides() const { return !watched_.empty(); }
  /// Whether the storage offsets of the inputs can.
  bool depends_on_offsets() const { return depends_on_offsets_; }

  /// Both lists hold meta tensors and integers. Throws, naming the node, if the graph would see a
  /// difference between them.
  void check(ArrayRef<Value> given, ArrayRef<Value> planned) const;

 private:
  struct Watched {
    Node node;
    VariableId argument;
    bool reads_strides;  ///< Otherwise it matters whether the node copies its argument.
  };

  Graph graph_;  ///< Its constants are meta tensors.
  std::vector<Watched> watched_;
  bool depends_on_offsets_ = false;
};

/// Returns the variables whose strides or storage decide a node's values. That leaves out the
/// argument of `view.dtype`, whose strides only decide whether the call is valid.
std::vector<VariableId> layout_read_by(const Node& node);

}  // namespace tenon::program
