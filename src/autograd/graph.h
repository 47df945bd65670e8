// The graph of a backward pass. Each node turns the gradients of a call's results into those of its
// inputs, and its edges lead to the nodes that made those inputs.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "autograd/metadata.h"

namespace tenon::autograd {

class GraphNode;

/// Leads to one result of a node. Releasing a long chain of edges takes no deep stack.
struct Edge {
  Edge() = default;
  Edge(std::shared_ptr<GraphNode> node, size_t result) : node(std::move(node)), result(result) {}
  Edge(const Edge&) = default;
  Edge(Edge&&) = default;
  Edge& operator=(const Edge&) = default;
  Edge& operator=(Edge&&) = default;
  ~Edge();

  explicit operator bool() const { return node != nullptr; }

  std::shared_ptr<GraphNode> node;
  size_t result = 0;
};

struct Input {
  Edge edge;  ///< It is empty for an input that needs no gradient.
  Metadata metadata;
};

/// Holds the gradients around one run of a node. Any of them may be undefined.
struct NodeGradients {
  std::vector<Tensor> of_results, of_inputs;
  std::vector<bool> is_wanted;  ///< It says for each input whether this pass needs its gradient.
  bool keeps_graph = false;
};

struct Hook {
  unsigned id;
  size_t result;
  std::function<Tensor(const Tensor&)> call;  ///< A defined result replaces the gradient.
};

class Accumulator;

class GraphNode : public Node, public std::enable_shared_from_this<GraphNode> {
 public:
  GraphNode();

  /// Fills `of_inputs`. The engine then sums and casts each to its input's shape and dtype.
  virtual void run(NodeGradients& gradients) = 0;
  /// Frees the saved tensors.
  virtual void release() {}

  std::vector<Input> inputs;
  size_t result_count = 1;
  uint64_t priority;  ///< Of the nodes that are ready, the highest runs first.
  std::vector<Hook> hooks;
  /// These take the gradients of the results that retain theirs.
  std::vector<std::pair<size_t, std::weak_ptr<Accumulator>>> retainers;
};

/// Holds a tensor's grad(). It is the node of a leaf.
class Accumulator final : public GraphNode {
 public:
  Accumulator() { priority = UINT64_MAX; }

  std::string name() const override { return "AccumulateGrad"; }
  void run(NodeGradients& gradients) override;
  void add(Tensor gradient);
  /// A gradient takes the layout of its tensor, which lets an optimiser walk over both together.
  void follow_layout_of(const Tensor& tensor);

  Tensor grad;
  bool is_active = true;  ///< It is false once the leaf no longer requires a gradient.
  std::vector<std::pair<unsigned, std::function<void()>>> later_hooks;

 private:
  std::mutex mutex_;
  Shape strides_;
};

/// Adds `term` to `sum`, which may be undefined. It works in place if nothing else can see that.
void add_to(Tensor& sum, Tensor term);

/// Holds a tensor for the backward pass, without its history, so that no cycle of owners forms.
class SavedTensor {
 public:
  SavedTensor() = default;
  explicit SavedTensor(const Tensor& tensor);

  /// Returns the tensor, which has `edge` as its history if gradients are being recorded. Throws if
  /// it has been written since it was saved.
  Tensor get(const Edge& edge) const;
  bool defined() const { return alias_.defined(); }

 private:
  Tensor alias_;
};

[[noreturn]] void throw_already_released();

}  // namespace tenon::autograd
