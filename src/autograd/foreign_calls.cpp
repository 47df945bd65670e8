// Results that a plug-in's kernel or a Program has computed, whose gradients are unknown.
#include <tenon/extension.h>

#include "autograd/history.h"

namespace tenon {
namespace {

class ForeignNode final : public autograd::GraphNode {
 public:
  explicit ForeignNode(const char* name) : name_(name) {}

  std::string name() const override { return name_; }
  void run(autograd::NodeGradients&) override {
    fail("it has no gradient; detach its arguments, or give it one with autograd::Function");
  }

 private:
  std::string name_;
};

}  // namespace

void extension::mark_without_gradient(const char* name, TensorList results, TensorList inputs) {
  if (std::ranges::none_of(inputs, &Tensor::requires_grad) || !GradMode::is_enabled()) return;
  const auto node = std::make_shared<ForeignNode>(name);
  for (const TensorList tensors : {inputs, results}) {
    for (const Tensor& each : tensors) {
      if (each.requires_grad())
        node->inputs.push_back({autograd::edge_of(each), autograd::Metadata(each)});
    }
  }
  node->result_count = 0;
  for (const Tensor& result : results) {
    const auto is_it = [&](const Tensor& input) { return input.is_same(result); };
    if (result.defined() && is_floating_or_complex(result.scalar_type()) &&
        std::ranges::none_of(inputs, is_it))
      autograd::set_history(result, {node, node->result_count++});
  }
}

void extension::mark_without_gradient(const char* name, TensorList results,
                                      ArrayRef<std::optional<Tensor>> inputs) {
  for (const std::optional<Tensor>& input : inputs) {
    if (input) mark_without_gradient(name, results, TensorList(*input));
  }
}

}  // namespace tenon
