// A tensor's place in the graph, and how it follows writes through other views of its memory.
//
// Views do not know their base. A recorded write is instead logged in the storage, if other tensors
// share that. When one of those is next used, it takes a new node, which sends the gradient of the
// overwritten elements to the write and the rest to its earlier history. Views that are made
// without gradients thus cost nothing extra.
#pragma once

#include "autograd/graph.h"

namespace tenon::autograd {

struct History final : Attachment {
  bool is_leaf() const { return !edge || edge.node == accumulator; }

  Edge edge;
  std::shared_ptr<Accumulator> accumulator;
  bool views_leaf = false;  ///< The tensor is a view of a leaf that requires a gradient.
};

/// Returns the tensor's history, after taking in any writes through other views.
History& history_of(const Tensor& tensor);
/// Returns its accumulator, which is made if need be.
Accumulator& accumulator_of(const Tensor& tensor);

/// Returns the edge that the tensor's gradient takes, which is empty if it needs none.
Edge edge_of(const Tensor& tensor);
void set_history(const Tensor& tensor, Edge edge);

/// Whether writing this tensor would change a leaf that requires a gradient.
bool is_or_views_leaf(const Tensor& tensor);
/// Throws if it is.
void check_may_record_write(const Tensor& tensor);
/// Gives a tensor that was just written its new history, which its other views will follow.
void record_write(const Tensor& tensor, Edge edge);

/// Returns another handle to the same elements, which is not recorded as a view.
Tensor alias_without_history(const Tensor& tensor);
/// Makes a tensor a leaf without a gradient, which no longer follows its earlier views.
void detach_in_place(const Tensor& tensor);

/// Gives `self` the sizes, the strides and the history of one of its views.
void become(const Tensor& self, const Tensor& view);

}  // namespace tenon::autograd
