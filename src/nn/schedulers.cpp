// Schedules of learning rates.
#include <tenon/functions.h>

#include <cmath>
#include <numbers>

#include "nn/states.h"

namespace tenon::optim {

LRScheduler::~LRScheduler() = default;

void LRScheduler::step() {
  set_lrs(get_lrs());
  ++step_count_;
}

std::vector<double> LRScheduler::get_current_lrs() const {
  std::vector<double> rates;
  for (const OptimizerParamGroup& group : optimizer_.param_groups())
    rates.push_back(group.options().get_lr());
  return rates;
}

void LRScheduler::set_lrs(const std::vector<double>& rates) {
  const std::vector<OptimizerParamGroup>& groups = optimizer_.param_groups();
  TENON_CHECK(rates.size() == groups.size(),
              "expected a learning rate for each of {} groups, got {}", groups.size(),
              rates.size());
  for (size_t i = 0; i < rates.size(); ++i) groups[i].options().set_lr(rates[i]);
  optimizer_.upload_learning_rates();
}

StateDict LRScheduler::state_dict() const {
  return {{"scheduler.steps", tenon::full({}, step_count_, kLong)}};
}

void LRScheduler::load_state_dict(const StateDict& state) {
  StateDict all = state;
  step_count_ = take(all, "scheduler.steps").item<uint32_t>();
}

StepLR::StepLR(Optimizer& optimizer, unsigned step_size, double gamma)
    : LRScheduler(optimizer), step_size_(step_size), gamma_(gamma) {
  TENON_CHECK(step_size > 0, "StepLR: expected a positive step_size, got 0");
}

std::vector<double> StepLR::get_lrs() {
  std::vector<double> rates = get_current_lrs();
  for (double& rate : rates) rate *= step_count_ > 0 && step_count_ % step_size_ == 0 ? gamma_ : 1;
  return rates;
}

LambdaLR::LambdaLR(Optimizer& optimizer, std::function<double(int64_t)> factor)
    : LRScheduler(optimizer), first_rates_(get_current_lrs()), factor_(std::move(factor)) {
  set_lrs(rates_after(0));
}

std::vector<double> LambdaLR::get_lrs() { return rates_after(step_count_ + 1); }

std::vector<double> LambdaLR::rates_after(int64_t steps) const {
  std::vector<double> rates = first_rates_;
  for (double& rate : rates) rate *= factor_(steps);
  return rates;
}

ExponentialLR::ExponentialLR(Optimizer& optimizer, double gamma)
    : LambdaLR(optimizer, [gamma](int64_t steps) { return std::pow(gamma, steps); }) {}

CosineAnnealingLR::CosineAnnealingLR(Optimizer& optimizer, int64_t T_max, double eta_min)
    : LRScheduler(optimizer), first_rates_(get_current_lrs()), steps_(T_max), lowest_(eta_min) {
  TENON_CHECK(T_max > 0, "CosineAnnealingLR: expected a positive T_max, got {}", T_max);
}

std::vector<double> CosineAnnealingLR::get_lrs() {
  const double share =
      (1 + std::cos(std::numbers::pi * (step_count_ + 1) / static_cast<double>(steps_))) / 2;
  std::vector<double> rates = first_rates_;
  for (double& rate : rates) rate = lowest_ + (rate - lowest_) * share;
  return rates;
}

ReduceLROnPlateauScheduler::ReduceLROnPlateauScheduler(Optimizer& optimizer, SchedulerMode mode,
                                                       float factor, int patience, double threshold,
                                                       ThresholdMode threshold_mode, int cooldown,
                                                       std::vector<float> min_lr, double eps)
    : optimizer_(optimizer),
      lowest_(std::move(min_lr)),
      sign_(mode == min ? 1 : -1),
      factor_(factor),
      threshold_(threshold),
      eps_(eps),
      best_(sign_ * HUGE_VAL),
      is_relative_(threshold_mode == rel),
      patience_(patience),
      cooldown_(cooldown) {
  const size_t groups = optimizer.param_groups().size();
  TENON_CHECK(factor < 1 && (lowest_.empty() || lowest_.size() == groups),
              "expected a factor below 1, and no min_lr or one for each of {} groups", groups);
}

void ReduceLROnPlateauScheduler::step(float metric) {
  const double bar = is_relative_ ? best_ * (1 - sign_ * threshold_) : best_ - sign_ * threshold_;
  const bool is_better = sign_ * metric < sign_ * bar;
  if (is_better) best_ = metric;
  bad_steps_ = is_better || resting_steps_ > 0 ? 0 : bad_steps_ + 1;
  resting_steps_ = std::max(resting_steps_ - 1, 0);
  if (bad_steps_ <= patience_) return;
  for (size_t i = 0; i < optimizer_.param_groups().size(); ++i) {
    OptimizerOptions& options = optimizer_.param_groups()[i].options();
    const double rate =
        std::max<double>(options.get_lr() * factor_, i < lowest_.size() ? lowest_[i] : 0);
    if (options.get_lr() - rate > eps_) options.set_lr(rate);
  }
  optimizer_.upload_learning_rates();
  resting_steps_ = cooldown_;
  bad_steps_ = 0;
}

StateDict ReduceLROnPlateauScheduler::state_dict() const {
  return {{"plateau.best", tenon::full({}, best_, kDouble)},
          {"plateau.bad_steps", tenon::full({}, bad_steps_, kLong)},
          {"plateau.resting_steps", tenon::full({}, resting_steps_, kLong)}};
}

void ReduceLROnPlateauScheduler::load_state_dict(const StateDict& state) {
  StateDict all = state;
  std::tie(best_, bad_steps_, resting_steps_) = std::tuple(
      take(all, "plateau.best").item<double>(), take(all, "plateau.bad_steps").item<int>(),
      take(all, "plateau.resting_steps").item<int>());
}

}  // namespace tenon::optim
