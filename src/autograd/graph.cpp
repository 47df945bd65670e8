#include "autograd/graph.h"

#include <tenon/functions.h>

#include "autograd/history.h"
#include "autograd/recording.h"

namespace tenon::autograd {
namespace {

// These are the tensors that this thread's outermost operator call has saved so far.
thread_local std::vector<Tensor> recently_saved;

bool is_only_owner(const Tensor& tensor) {
  const TensorImpl& fields = impl(tensor);
  return fields.references == 1 && fields.storage->references == 1 && !fields.storage->borrowed &&
         !fields.storage->read_only && !fields.is_saved && !fields.conjugated &&
         tensor.is_non_overlapping_and_dense();
}

}  // namespace

// The outermost release destroys the nodes that the inner ones hand to it.
Edge::~Edge() {
  static constinit thread_local std::vector<std::shared_ptr<GraphNode>>* waiting = nullptr;
  if (node.use_count() != 1) return;
  if (waiting != nullptr) {
    waiting->push_back(std::move(node));
    return;
  }
  std::vector<std::shared_ptr<GraphNode>> nodes;
  waiting = &nodes;
  node.reset();
  while (!nodes.empty()) {
    const std::shared_ptr<GraphNode> last = std::move(nodes.back());
    nodes.pop_back();
  }
  waiting = nullptr;
}

GraphNode::GraphNode() {
  static constinit thread_local uint64_t made = 0;
  priority = ++made;
}

void add_to(Tensor& sum, Tensor term) {
  if (!sum.defined()) {
    sum = std::move(term);
  } else if (!GradMode::is_enabled() && is_only_owner(sum)) {
    sum.add_(term);
  } else if (!GradMode::is_enabled() && is_only_owner(term)) {
    term.add_(sum);
    sum = std::move(term);
  } else {
    sum = sum.add(term);
  }
}

void Accumulator::run(NodeGradients& gradients) {
  if (!is_active) return;
  add(std::move(gradients.of_results[0]));
  for (const auto& [id, hook] : std::vector(later_hooks)) hook();
}

void Accumulator::add(Tensor gradient) {
  const std::lock_guard lock(mutex_);
  if (grad.defined()) {
    // A captured step, and whoever holds the old grad(), count on the same memory.
    GradMode::is_enabled() ? void(grad = grad.add(gradient)) : void(grad.add_(gradient));
    return;
  }
  const IntArrayRef sizes = gradient.sizes();
  const Shape strides = strides_.size() == sizes.size() ? strides_ : dense_strides(sizes);
  if (!is_only_owner(gradient) || !same_strides(sizes, gradient.strides(), strides))
    gradient = gradient.new_empty_strided(sizes, strides).copy_(gradient);
  if (!GradMode::is_enabled()) detach_in_place(gradient);
  grad = std::move(gradient);
}

void Accumulator::follow_layout_of(const Tensor& tensor) {
  const bool has_own_order = !impl(tensor).contiguous && tensor.is_non_overlapping_and_dense();
  const std::lock_guard lock(mutex_);
  strides_ = has_own_order ? tensor.strides() : IntArrayRef();
}

SavedTensor::SavedTensor(const Tensor& tensor) {
  if (!tensor.defined()) return;
  alias_ = alias_without_history(tensor);
  TensorImpl& fields = impl(alias_);
  fields.is_saved = true;
  ++fields.storage->saved_references;
  if (thread_modes().recorded_calls > 0) recently_saved.push_back(alias_);
}

Tensor SavedTensor::get(const Edge& edge) const {
  if (!alias_.defined()) return {};
  const TensorImpl& fields = impl(alias_);
  TENON_CHECK(fields.version == fields.storage->version,
              "a {} tensor of shape {} that the gradient needs has been modified by an in-place "
              "operation; clone it first, or use the operation's out-of-place form",
              fields.dtype, fields.sizes);
  Tensor tensor = alias_without_history(alias_);
  if (edge && GradMode::is_enabled()) set_history(tensor, edge);
  return tensor;
}

void preserve_saved_tensors(const Storage& storage) {
  for (size_t i = 0; thread_modes().recorded_calls > 0 && i < recently_saved.size(); ++i) {
    TensorImpl& saved = impl(recently_saved[i]);
    if (saved.storage != &storage || saved.references == 1) continue;
    const NoGradGuard no_grad;
    const Tensor copy = recently_saved[i].clone();
    TensorImpl& fresh = impl(copy);
    --saved.storage->saved_references;
    std::swap(saved.storage, fresh.storage);
    ++saved.storage->saved_references;
    saved.set_geometry(fresh.sizes, fresh.strides, fresh.offset);
    saved.conjugated = fresh.conjugated;
    saved.version = saved.storage->version;
  }
}

void forget_saved_tensors() { recently_saved.clear(); }

void throw_already_released() {
  fail("an earlier backward pass has freed this graph's saved tensors; give it retain_graph=true");
}

}  // namespace tenon::autograd
