// The methods of Tensor that concern gradients.
#include <tenon/autograd.h>

#include "autograd/history.h"

namespace tenon {
namespace {

using autograd::accumulator_of;
using autograd::history_of;

unsigned next_hook_id() {
  static constinit std::atomic<unsigned> count = 0;
  return count++;
}

const autograd::History* existing_history(const Tensor& tensor) {
  return impl(tensor).history != nullptr || TensorImpl::is_tracked(tensor) ? &history_of(tensor)
                                                                           : nullptr;
}

}  // namespace

bool Tensor::requires_grad() const {
  return TensorImpl::is_tracked(*this) && static_cast<bool>(history_of(*this).edge);
}

const Tensor& Tensor::requires_grad_(bool requires_grad) const {
  if (requires_grad == this->requires_grad()) return *this;
  TENON_CHECK(is_leaf(), "requires_grad_: expected a leaf; use detach() on a computed tensor");
  TENON_CHECK(is_floating_or_complex(scalar_type()),
              "requires_grad_: expected a floating or complex tensor, got {}", scalar_type());
  autograd::detach_in_place(*this);
  accumulator_of(*this).is_active = requires_grad;
  if (requires_grad) autograd::set_history(*this, {history_of(*this).accumulator, 0});
  return *this;
}

bool Tensor::is_leaf() const { return grad_fn() == nullptr; }

const autograd::Node* Tensor::grad_fn() const {
  const autograd::History* history = existing_history(*this);
  return history == nullptr || history->is_leaf() ? nullptr : history->edge.node.get();
}

const Tensor& Tensor::grad() const {
  static constinit const Tensor undefined;
  const autograd::History* history = existing_history(*this);
  return history != nullptr && history->accumulator != nullptr ? history->accumulator->grad
                                                               : undefined;
}

Tensor& Tensor::mutable_grad() const { return accumulator_of(*this).grad; }

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph, bool create_graph,
                      std::optional<TensorList> inputs) const {
  TENON_CHECK(!inputs || !inputs->empty(), "backward: expected at least one input, or none given");
  autograd::backward({*this}, {gradient}, retain_graph, create_graph,
                     inputs.value_or(TensorList()).vec());
}

void Tensor::retain_grad() const {
  TENON_CHECK(requires_grad(), "retain_grad: expected a tensor that requires a gradient");
  if (is_leaf() || retains_grad()) return;
  accumulator_of(*this).follow_layout_of(*this);
  const autograd::History& history = history_of(*this);
  history.edge.node->retainers.emplace_back(history.edge.result, history.accumulator);
}

bool Tensor::retains_grad() const {
  if (is_leaf()) return false;
  const autograd::History& history = history_of(*this);
  return history.accumulator != nullptr &&
         std::ranges::any_of(history.edge.node->retainers, [&](const auto& retainer) {
           return retainer.second.lock() == history.accumulator;
         });
}

unsigned Tensor::add_hook(void* hook, Tensor (*call)(void*, const Tensor&),
                          void (*destroy)(void*)) const {
  const std::shared_ptr<void> owner(hook, destroy);
  const autograd::Edge edge = autograd::edge_of(*this);
  TENON_CHECK(edge, "register_hook: expected a tensor that requires a gradient");
  const unsigned id = next_hook_id();
  edge.node->hooks.push_back(
      {id, edge.result, [owner, call](const Tensor& grad) { return call(owner.get(), grad); }});
  return id;
}

void Tensor::remove_hook(unsigned id) const {
  const autograd::History& history = history_of(*this);
  size_t count = 0;
  if (autograd::GraphNode* node =
          history.edge ? history.edge.node.get() : history.accumulator.get())
    count += std::erase_if(node->hooks, [&](const auto& hook) { return hook.id == id; });
  if (history.accumulator != nullptr)
    count += std::erase_if(history.accumulator->later_hooks,
                           [&](const auto& hook) { return hook.first == id; });
  TENON_CHECK(count > 0, "remove_hook: this tensor has no hook {}", id);
}

unsigned autograd::register_post_accumulate_grad_hook(const Tensor& leaf,
                                                      std::function<void()> hook) {
  TENON_CHECK(leaf.requires_grad() && leaf.is_leaf(),
              "register_post_accumulate_grad_hook: expected a leaf that requires a gradient");
  return accumulator_of(leaf).later_hooks.emplace_back(next_hook_id(), std::move(hook)).first;
}

void Tensor::set_data(const Tensor& data) const {
  TENON_CHECK(!requires_grad() || is_floating_or_complex(data.scalar_type()),
              "set_data: expected floating or complex data for a tensor that requires a gradient, "
              "got {}",
              data.scalar_type());
  const Tensor source = data.detach();
  TensorImpl &own = impl(*this), &other = impl(source);
  std::swap(own.storage, other.storage);
  own.set_geometry(other.sizes, other.strides, other.offset);
  own.dtype = other.dtype;
  own.device = other.device;
  own.conjugated = other.conjugated;
  own.family = other.family;
  own.version = other.version;
}

int64_t Tensor::_version() const { return static_cast<int64_t>(impl(*this).storage->version); }

}  // namespace tenon
