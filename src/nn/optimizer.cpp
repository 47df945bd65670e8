// What all optimisers share.
#include <tenon/optim.h>

#include "nn/tensors.h"

namespace tenon::optim {

OptimizerOptions::~OptimizerOptions() = default;

OptimizerOptions& OptimizerParamGroup::options() const {
  TENON_CHECK(has_options(), "this group has no options until an optimiser takes it");
  return *options_;
}

Optimizer::Optimizer(const std::vector<OptimizerParamGroup>& groups,
                     std::unique_ptr<OptimizerOptions> defaults)
    : defaults_(std::move(defaults)) {
  for (const OptimizerParamGroup& group : groups) add_param_group(group);
}

Optimizer::~Optimizer() = default;

void Optimizer::add_param_group(const OptimizerParamGroup& group) {
  OptimizerParamGroup own(nn::distinct(group.params()),
                          (group.has_options() ? group.options() : defaults()).clone());
  std::vector<Tensor> all = parameters();
  for (const Tensor& parameter : own.params()) {
    TENON_CHECK(parameter.is_leaf(), "an optimiser can only update a leaf, got the result of {}",
                parameter.grad_fn()->name());
    all.push_back(parameter);
  }
  TENON_CHECK(nn::distinct(all).size() == all.size(), "expected each parameter in only one group");
  param_groups_.push_back(std::move(own));
}

std::vector<Tensor> Optimizer::parameters() const {
  std::vector<Tensor> all;
  for (const OptimizerParamGroup& group : param_groups_)
    all.insert(all.end(), group.params().begin(), group.params().end());
  return all;
}

void Optimizer::zero_grad(bool set_to_none) {
  for (const OptimizerParamGroup& group : param_groups_) {
    for (const Tensor& parameter : group.params()) nn::clear_grad(parameter, set_to_none);
  }
}

StateDict Optimizer::state_dict() const {
  fail("an optimiser must override state_dict() to be saved");
}

void Optimizer::load_state_dict(const StateDict&) {
  fail("an optimiser must override load_state_dict() to be loaded");
}

}  // namespace tenon::optim
