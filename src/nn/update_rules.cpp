#include "nn/update_rules.h"

#include <cmath>

#include "core/check.h"

namespace tenon::optim {
namespace {

using kernel::UpdateRule;

kernel::UpdateSettings settings_with(double weight_decay, double eps, double first, double second,
                                     bool is_nesterov = false) {
  return {weight_decay, eps, first, second, std::log(first), std::log(second), is_nesterov};
}

Rule sgd(SGDOptions& o) {
  TENON_CHECK(!o.nesterov() || (o.momentum() > 0 && o.dampening() == 0),
              "SGD: nesterov needs a momentum, and no dampening");
  return {"SGD",
          UpdateRule::kSgd,
          settings_with(o.weight_decay(), 0, o.momentum(), o.dampening(), o.nesterov()),
          {o.momentum() != 0 ? "momentum_buffer" : nullptr},
          {{"lr", &o.lr()},
           {"momentum", &o.momentum()},
           {"dampening", &o.dampening()},
           {"weight_decay", &o.weight_decay()},
           {"nesterov", &o.nesterov()}}};
}

template <class Options>
Rule adam(const char* name, UpdateRule kind, Options& o) {
  auto& [first, second] = o.betas();
  TENON_CHECK(first < 1 && second < 1, "{}: expected betas below 1, got {} and {}", name, first,
              second);
  return {name,
          kind,
          settings_with(o.weight_decay(), o.eps(), first, second),
          {"exp_avg", "exp_avg_sq", o.amsgrad() ? "max_exp_avg_sq" : nullptr},
          {{"lr", &o.lr()},
           {"beta1", &first},
           {"beta2", &second},
           {"eps", &o.eps()},
           {"weight_decay", &o.weight_decay()},
           {"amsgrad", &o.amsgrad()}}};
}

Rule rms_prop(RMSpropOptions& o) {
  return {"RMSprop",
          UpdateRule::kRmsProp,
          settings_with(o.weight_decay(), o.eps(), o.momentum(), o.alpha()),
          {"square_avg", o.momentum() != 0 ? "momentum_buffer" : nullptr,
           o.centered() ? "grad_avg" : nullptr},
          {{"lr", &o.lr()},
           {"alpha", &o.alpha()},
           {"eps", &o.eps()},
           {"weight_decay", &o.weight_decay()},
           {"momentum", &o.momentum()},
           {"centered", &o.centered()}}};
}

Rule unchecked_rule_of(OptimizerOptions& options) {
  if (auto* own = dynamic_cast<SGDOptions*>(&options)) return sgd(*own);
  if (auto* own = dynamic_cast<AdamOptions*>(&options))
    return adam("Adam", UpdateRule::kAdam, *own);
  if (auto* own = dynamic_cast<AdamWOptions*>(&options))
    return adam("AdamW", UpdateRule::kAdamW, *own);
  if (auto* own = dynamic_cast<RMSpropOptions*>(&options)) return rms_prop(*own);
  fail("expected the options of SGD, Adam, AdamW or RMSprop");
}

}  // namespace

Rule rule_of(OptimizerOptions& options) {
  Rule rule = unchecked_rule_of(options);
  for (const auto& [name, field] : rule.fields) {
    if (double* const* number = std::get_if<double*>(&field))
      TENON_CHECK(**number >= 0, "{}: expected a {} that is not negative, got {}", rule.name, name,
                  **number);
  }
  return rule;
}

}  // namespace tenon::optim
