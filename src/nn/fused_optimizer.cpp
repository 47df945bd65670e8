// The optimisers whose step is one kernel.
#include <tenon/functions.h>
#include <tenon/grad_mode.h>

#include <unordered_map>

#include "nn/states.h"
#include "nn/tensors.h"
#include "nn/update_rules.h"

namespace tenon::optim {
namespace {

using detail::fused::is_capturing;

struct ParameterState {
  Tensor parameter;  // Holding it keeps its identity from being used again.
  Tensor counter;
  std::array<Tensor, kernel::kMostStates> states;
};
using ParameterStates = std::unordered_map<const void*, ParameterState>;

struct Rate {
  Tensor on_device;
  double value;
};

// A captured step would do the preparing again at each replay.
void check_may_prepare() {
  TENON_CHECK(!is_capturing(),
              "an optimiser must take one step, with the same parameters and learning rates, "
              "before a step is captured");
}

bool is_laid_out_like(const Tensor& tensor, const Tensor& model) {
  return tensor.scalar_type() == model.scalar_type() && tensor.device() == model.device() &&
         !tensor.is_conj() && same_strides(model.sizes(), tensor.strides(), model.strides());
}

// `what` names the tensor for an error.
Tensor laid_out_like(const Tensor& tensor, const Tensor& model, const char* what) {
  TENON_CHECK(tensor.sizes() == model.sizes(), "expected {} of its parameter's shape {}, got {}",
              what, model.sizes(), tensor.sizes());
  return is_laid_out_like(tensor, model) ? tensor : tenon::empty_like(model).copy_(tensor);
}

// Makes the states that are missing, and moves those whose parameter has moved.
void prepare(ParameterState& state, const Tensor& value, const Rule& rule) {
  if (!state.counter.defined() || state.counter.device() != value.device()) {
    check_may_prepare();
    state.counter =
        state.counter.defined() ? state.counter.to(value.device()) : value.new_zeros(2, kInt);
  }
  for (int i = 0; i < kernel::kMostStates; ++i) {
    Tensor& own = state.states[i];
    if (rule.states[i] == nullptr) own.reset();
    if (rule.states[i] == nullptr ||
        (own.defined() && own.sizes() == value.sizes() && is_laid_out_like(own, value)))
      continue;
    check_may_prepare();
    own = own.defined() ? laid_out_like(own, value, "an optimiser's state")
                        : tenon::zeros_like(value);
  }
}

// As in PyTorch, a complex number counts as two real ones.
Tensor as_real(const Tensor& tensor) {
  return tensor.defined() && tensor.is_complex() ? tenon::view_as_real(tensor) : tensor;
}

}  // namespace

struct FusedOptimizer::State {
  Tensor rate_on(Device device, size_t group, double value) {
    Rate& rate = rates[{group, device.str()}];
    if (!rate.on_device.defined() || rate.value != value) {
      check_may_prepare();
      if (!rate.on_device.defined())
        rate.on_device = tenon::empty({}, TensorOptions(kDouble).device(device));
      rate.on_device.fill_(rate.value = value);
    }
    return rate.on_device;
  }

  ParameterStates parameters;
  std::map<std::pair<size_t, std::string>, Rate> rates;  // The key is a group and a device.
};

FusedOptimizer::FusedOptimizer(const std::vector<OptimizerParamGroup>& groups,
                               std::unique_ptr<OptimizerOptions> defaults)
    : Optimizer(groups, std::move(defaults)), state_(std::make_unique<State>()) {
  const kernel::UpdateRule kind = rule_of(*defaults_).kind;
  for (const OptimizerParamGroup& group : param_groups_)
    TENON_CHECK(rule_of(group.options()).kind == kind,
                "expected each group to have its optimiser's kind of options");
}

FusedOptimizer::FusedOptimizer(FusedOptimizer&&) noexcept = default;
FusedOptimizer::~FusedOptimizer() = default;

Tensor FusedOptimizer::step(LossClosure closure) {
  Tensor loss;
  if (closure != nullptr) {
    const AutoGradMode records(true);
    loss = closure();
  }
  const NoGradGuard no_grad;
  std::vector<detail::fused::OptimizerStep> steps;
  // Each pair holds a parameter that is not dense in memory, and its dense copy.
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (size_t index = 0; index < param_groups_.size(); ++index) {
    const OptimizerParamGroup& group = param_groups_[index];
    const Rule rule = rule_of(group.options());
    const size_t first_step = steps.size();
    for (const Tensor& parameter : group.params()) {
      if (!parameter.grad().defined() || parameter.numel() == 0) continue;
      TENON_CHECK(contains(kFloatingDtypes | kComplexDtypes, parameter.scalar_type()),
                  "{} cannot update a parameter of {}", rule.name, parameter.scalar_type());
      const bool is_plain = parameter.is_non_overlapping_and_dense() && !parameter.is_conj();
      const Tensor value =
          is_plain ? parameter : copies.emplace_back(parameter, parameter.clone()).second;
      ParameterState& state = state_->parameters[nn::identity_of(parameter)];
      state.parameter = parameter;
      prepare(state, value, rule);
      const auto& [first, second, third] = state.states;
      detail::fused::UpdatedTensor updated{
          as_real(value),
          as_real(laid_out_like(parameter.grad(), value, "a gradient")),
          {as_real(first), as_real(second), as_real(third)},
          state.counter};
      auto step = std::find_if(steps.begin() + static_cast<std::ptrdiff_t>(first_step), steps.end(),
                               [&](const auto& each) {
                                 const Tensor& other = each.tensors[0].value;
                                 return other.device() == value.device() &&
                                        other.scalar_type() == updated.value.scalar_type();
                               });
      if (step == steps.end())
        step = steps.insert(step, {rule.kind,
                                   rule.settings,
                                   state_->rate_on(value.device(), index, group.options().get_lr()),
                                   {}});
      step->tensors.push_back(std::move(updated));
    }
  }
  for (const detail::fused::OptimizerStep& step : steps) detail::fused::run_step(step);
  for (const auto& [parameter, value] : copies) parameter.copy_(value);
  return loss;
}

void FusedOptimizer::upload_learning_rates() {
  for (const auto& [key, rate] : state_->rates) {
    if (key.first < param_groups_.size())
      state_->rate_on(rate.on_device.device(), key.first,
                      param_groups_[key.first].options().get_lr());
  }
}

StateDict FusedOptimizer::state_dict() const {
  StateDict all{{fmt::format("{}.version", rule_of(*defaults_).name),
                 tenon::full({}, kFormatVersion, kLong)}};
  size_t position = 0;
  for (size_t index = 0; index < param_groups_.size(); ++index) {
    const OptimizerParamGroup& group = param_groups_[index];
    const Rule rule = rule_of(group.options());
    all[fmt::format("param_groups.{}.size", index)] = tenon::full({}, group.params().size(), kLong);
    for (const auto& [name, field] : rule.fields)
      all[fmt::format("param_groups.{}.{}", index, name)] =
          tenon::full({}, std::visit([](auto* x) { return Scalar(*x); }, field), kDouble);
    for (const Tensor& parameter : group.params()) {
      const std::string prefix = fmt::format("state.{}.", position++);
      const auto found = state_->parameters.find(nn::identity_of(parameter));
      if (found == state_->parameters.end() || !found->second.counter.defined()) continue;
      all[prefix + "step"] = found->second.counter[0].to(kLong);
      for (int i = 0; i < kernel::kMostStates; ++i) {
        const Tensor& state = found->second.states[i];
        if (rule.states[i] != nullptr)
          all[prefix + rule.states[i]] = state.defined() ? state : tenon::zeros_like(parameter);
      }
    }
  }
  return all;
}

void FusedOptimizer::load_state_dict(const StateDict& given) {
  const NoGradGuard no_grad;
  StateDict state = given;
  take_version(state, fmt::format("{}.version", rule_of(*defaults_).name));
  std::vector<std::unique_ptr<OptimizerOptions>> options;
  ParameterStates loaded;
  size_t position = 0;
  for (size_t index = 0; index < param_groups_.size(); ++index) {
    const OptimizerParamGroup& group = param_groups_[index];
    const auto size = take(state, fmt::format("param_groups.{}.size", index)).item<int64_t>();
    TENON_CHECK(size == std::ssize(group.params()),
                "group {} has {} parameters, but the checkpoint's has {}", index,
                group.params().size(), size);
    OptimizerOptions& own = *options.emplace_back(group.options().clone());
    for (const auto& [name, field] : rule_of(own).fields) {
      const auto value = take(state, fmt::format("param_groups.{}.{}", index, name)).item<double>();
      std::visit([value]<class Field>(Field* place) { *place = static_cast<Field>(value); }, field);
    }
    const Rule rule = rule_of(own);
    for (const Tensor& parameter : group.params()) {
      const std::string prefix = fmt::format("state.{}.", position++);
      if (!state.contains(prefix + "step")) continue;
      const auto steps = take(state, prefix + "step").item<int32_t>();
      TENON_CHECK(steps >= 0, "expected a {}step that is not negative, got {}", prefix, steps);
      ParameterState& each =
          loaded[nn::identity_of(parameter)] = {parameter, parameter.new_zeros(2, kInt), {}};
      each.counter[0].fill_(steps);
      for (int i = 0; i < kernel::kMostStates; ++i) {
        if (rule.states[i] != nullptr)
          each.states[i] = tenon::empty_like(parameter).copy_(
              take(state, prefix + rule.states[i], parameter.sizes()));
      }
    }
  }
  check_all_taken(state);
  for (size_t index = 0; index < options.size(); ++index)
    param_groups_[index].set_options(std::move(options[index]));
  // A captured step goes on using the same memory, so the states that exist are overwritten.
  const auto keep = [](Tensor& fresh, const Tensor& old) {
    if (fresh.defined() && old.defined() && fresh.sizes() == old.sizes() &&
        is_laid_out_like(old, fresh))
      fresh = old.copy_(fresh);
  };
  for (auto& [identity, each] : loaded) {
    const ParameterState& old = state_->parameters[identity];
    keep(each.counter, old.counter);
    for (int i = 0; i < kernel::kMostStates; ++i) keep(each.states[i], old.states[i]);
  }
  state_->parameters = std::move(loaded);
  upload_learning_rates();
}

}  // namespace tenon::optim
