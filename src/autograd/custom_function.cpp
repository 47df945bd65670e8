// The node behind autograd::Function.
#include <tenon/autograd.h>
#include <tenon/functions.h>

#include "autograd/history.h"
#include "autograd/recording.h"
#include "core/os/type_names.h"

namespace tenon {

const std::string& IValue::toStringRef() const {
  TENON_CHECK(get_if<std::string>() != nullptr, "expected a string, got {}", kind());
  return *get_if<std::string>();
}

ScalarType IValue::toScalarType() const {
  TENON_CHECK(get_if<ScalarType>() != nullptr, "expected a dtype, got {}", kind());
  return *get_if<ScalarType>();
}

std::vector<int64_t> IValue::toIntVector() const {
  std::vector<int64_t> numbers;
  for (const Value& item : toList()) numbers.push_back(item.toScalar().toLong());
  return numbers;
}

std::vector<Tensor> IValue::toTensorVector() const {
  std::vector<Tensor> tensors;
  for (const Value& item : toList()) tensors.push_back(item.isNone() ? Tensor() : item.toTensor());
  return tensors;
}

namespace autograd {
namespace {

std::optional<size_t> position_in(const variable_list& tensors, const Tensor& wanted) {
  const auto found =
      std::ranges::find_if(tensors, [&](const Tensor& each) { return each.is_same(wanted); });
  return found != tensors.end() ? std::optional<size_t>(found - tensors.begin()) : nullopt;
}

}  // namespace

class FunctionNode final : public GraphNode {
 public:
  explicit FunctionNode(const detail::FunctionCall& call)
      : type_(call.type), backward_(call.backward), argument_count_(call.arguments.size()) {
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      if (!call.arguments[i]) continue;
      const Tensor& tensor = given_.emplace_back(*call.arguments[i]);
      positions_.push_back(i);
      const bool counts = tensor.defined() && GradMode::is_enabled();
      inputs.push_back(counts ? Input{edge_of(tensor), Metadata(tensor)} : Input());
      is_wanted_.push_back(static_cast<bool>(inputs.back().edge));
    }
  }

  std::string name() const override { return name_of_type(type_) + "Backward"; }

  variable_list forward(const std::function<variable_list(AutogradContext*)>& work) {
    variable_list results;
    {
      const NoGradGuard no_grad;
      results = work(&context_);
    }
    if (std::ranges::count(is_wanted_, true) > 0) {
      connect(results);
      save(results);
    }
    given_ = to_save_ = dirty_ = constants_ = {};
    return results;
  }

  void run(NodeGradients& gradients) override {
    variable_list& given = gradients.of_results;
    for (size_t i = 0; materializes_ && i < given.size(); ++i) {
      if (!given[i].defined() && results_[i])
        given[i] = tenon::zeros(results_[i]->sizes(), results_[i]->options());
    }
    is_wanted_ = gradients.is_wanted;
    variable_list found = backward_(&context_, std::move(given));
    while (found.size() > argument_count_ && !found.back().defined()) found.pop_back();
    TENON_CHECK(found.size() == argument_count_,
                "expected backward() to return a gradient for each of {} arguments, got {}",
                argument_count_, found.size());
    for (size_t i = 0; i < positions_.size(); ++i)
      gradients.of_inputs[i] = std::move(found[positions_[i]]);
  }

  void release() override {
    is_released_ |= !saved_.empty();
    saved_.clear();
  }

 private:
  friend AutogradContext;

  struct Saved {
    SavedTensor tensor;
    Edge edge;
    std::optional<size_t> result;  // An edge to this very node would keep it alive for ever.
  };

  void connect(variable_list& results) {
    for (const Tensor& written : dirty_) {
      TENON_CHECK(position_in(given_, written) && position_in(results, written),
                  "{}: expected mark_dirty() to name inputs that forward() returns", name());
      check_may_record_write(written);
      note_write(written);
    }
    result_count = results.size();
    for (size_t i = 0; i < results.size(); ++i) {
      Tensor& result = results[i];
      results_.push_back(result.defined() ? std::optional(Metadata(result)) : nullopt);
      if (!result.defined()) continue;
      const bool is_constant =
          position_in(constants_, result) || !is_floating_or_complex(result.scalar_type());
      const Edge edge = is_constant ? Edge() : Edge(shared_from_this(), i);
      if (position_in(dirty_, result)) {
        record_write(result, edge);
        continue;
      }
      // An input, or any tensor with a history of its own, keeps that.
      if (position_in(given_, result) || impl(result).history != nullptr)
        result = alias_without_history(result);
      set_history(result, edge);
      history_of(result).views_leaf = std::ranges::any_of(given_, [&](const Tensor& input) {
        return input.defined() && input.is_alias_of(result) && is_or_views_leaf(input);
      });
    }
  }

  void save(const variable_list& results) {
    for (const Tensor& tensor : to_save_) {
      const bool is_own =
          tensor.defined() && position_in(results, tensor) && tensor.requires_grad();
      saved_.push_back({SavedTensor(tensor), is_own ? Edge() : edge_of(tensor),
                        is_own ? position_in(results, tensor) : nullopt});
    }
  }

  const std::type_info& type_;
  variable_list (*backward_)(AutogradContext*, variable_list);
  size_t argument_count_;
  AutogradContext context_{*this};
  std::vector<size_t> positions_;  // Each input is the argument at this position.
  std::vector<bool> is_wanted_;
  variable_list given_, to_save_, dirty_, constants_;  // Only the forward pass holds these.
  std::vector<Saved> saved_;
  std::vector<std::optional<Metadata>> results_;
  bool materializes_ = true, is_released_ = false;
};

void AutogradContext::save_for_backward(variable_list tensors) {
  node_.to_save_ = std::move(tensors);
}

variable_list AutogradContext::get_saved_variables() const {
  if (node_.is_released_) throw_already_released();
  variable_list tensors;
  for (const auto& [tensor, edge, result] : node_.saved_)
    tensors.push_back(tensor.get(result ? Edge(node_.shared_from_this(), *result) : edge));
  return tensors;
}

void AutogradContext::mark_dirty(const variable_list& inputs) { node_.dirty_ = inputs; }

void AutogradContext::mark_non_differentiable(const variable_list& outputs) {
  node_.constants_ = outputs;
}

void AutogradContext::set_materialize_grads(bool materialize) { node_.materializes_ = materialize; }

bool AutogradContext::needs_input_grad(size_t index) const {
  TENON_CHECK(index < node_.is_wanted_.size(),
              "needs_input_grad: expected an index below {}, got {}", node_.is_wanted_.size(),
              index);
  return node_.is_wanted_[index];
}

variable_list detail::FunctionCall::run(
    const std::function<variable_list(AutogradContext*)>& forward) const {
  return std::make_shared<FunctionNode>(*this)->forward(forward);
}

}  // namespace autograd
}  // namespace tenon
