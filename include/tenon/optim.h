// Optimisers and schedules of learning rates, with libtorch's names and options. Link tenon::nn.
#pragma once

#include <tenon/nn/options.h>

#include <functional>
#include <map>
#include <memory>

namespace tenon::optim {

using StateDict = std::map<std::string, Tensor>;

struct TENON_API OptimizerOptions {
  virtual ~OptimizerOptions();
  virtual std::unique_ptr<OptimizerOptions> clone() const = 0;
  virtual double get_lr() const = 0;
  virtual void set_lr(double lr) = 0;
};

/// The derived options must have an option `lr`.
template <class Derived>
struct OptimizerCloneableOptions : OptimizerOptions {
  std::unique_ptr<OptimizerOptions> clone() const override {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }
  double get_lr() const override { return static_cast<const Derived&>(*this).lr(); }
  void set_lr(double lr) override { static_cast<Derived&>(*this).lr(lr); }
};

/// Holds parameters that share their options. Without options of its own, it takes the optimiser's.
class TENON_API OptimizerParamGroup {
 public:
  OptimizerParamGroup(std::vector<Tensor> params, std::unique_ptr<OptimizerOptions> options = {})
      : params_(std::move(params)), options_(std::move(options)) {}
  OptimizerParamGroup(const OptimizerParamGroup& other)
      : params_(other.params_), options_(other.has_options() ? other.options_->clone() : nullptr) {}
  OptimizerParamGroup(OptimizerParamGroup&&) = default;
  OptimizerParamGroup& operator=(OptimizerParamGroup&&) = default;

  bool has_options() const { return options_ != nullptr; }
  OptimizerOptions& options() const;
  void set_options(std::unique_ptr<OptimizerOptions> options) { options_ = std::move(options); }
  std::vector<Tensor>& params() { return params_; }
  const std::vector<Tensor>& params() const { return params_; }

 private:
  std::vector<Tensor> params_;
  std::unique_ptr<OptimizerOptions> options_;
};

class TENON_API Optimizer {
 public:
  using LossClosure = std::function<Tensor()>;

  Optimizer(const std::vector<OptimizerParamGroup>& groups,
            std::unique_ptr<OptimizerOptions> defaults);
  Optimizer(std::vector<Tensor> parameters, std::unique_ptr<OptimizerOptions> defaults)
      : Optimizer(std::vector{OptimizerParamGroup(std::move(parameters))}, std::move(defaults)) {}
  Optimizer(Optimizer&&) = default;
  virtual ~Optimizer();

  /// Updates each parameter that has a gradient. It first calls any `closure`, and returns its
  /// loss.
  virtual Tensor step(LossClosure closure = nullptr) = 0;
  void zero_grad(bool set_to_none = true);

  /// Throws for a tensor that is no leaf, or that is in another group.
  void add_param_group(const OptimizerParamGroup& group);
  std::vector<OptimizerParamGroup>& param_groups() { return param_groups_; }
  const std::vector<OptimizerParamGroup>& param_groups() const { return param_groups_; }
  OptimizerOptions& defaults() const { return *defaults_; }
  /// These cover all the groups.
  std::vector<Tensor> parameters() const;
  size_t size() const { return parameters().size(); }

  /// A captured step reads the learning rates from the GPU. This copies the groups' rates there,
  /// which step() and the schedulers also do.
  virtual void upload_learning_rates() {}

  /// Returns the options and each parameter's state. docs/training.md lists the names.
  virtual StateDict state_dict() const;
  /// Throws, and changes nothing, unless the state fits this optimiser's kind and parameters.
  virtual void load_state_dict(const StateDict& state);

 protected:
  std::vector<OptimizerParamGroup> param_groups_;
  std::unique_ptr<OptimizerOptions> defaults_;
};

using Betas = std::tuple<double, double>;

struct SGDOptions : OptimizerCloneableOptions<SGDOptions> {
  SGDOptions(double lr) : lr_(lr) {}

  TENON_OPTION(double, lr);
  TENON_OPTION(double, momentum) = 0;
  TENON_OPTION(double, dampening) = 0;
  TENON_OPTION(double, weight_decay) = 0;
  TENON_OPTION(bool, nesterov) = false;
};

struct AdamOptions : OptimizerCloneableOptions<AdamOptions> {
  AdamOptions() = default;
  AdamOptions(double lr) : lr_(lr) {}

  TENON_OPTION(double, lr) = 1e-3;
  TENON_OPTION(Betas, betas) = Betas(0.9, 0.999);
  TENON_OPTION(double, eps) = 1e-8;
  TENON_OPTION(double, weight_decay) = 0;
  TENON_OPTION(bool, amsgrad) = false;
};

struct AdamWOptions : OptimizerCloneableOptions<AdamWOptions> {
  AdamWOptions() = default;
  AdamWOptions(double lr) : lr_(lr) {}

  TENON_OPTION(double, lr) = 1e-3;
  TENON_OPTION(Betas, betas) = Betas(0.9, 0.999);
  TENON_OPTION(double, eps) = 1e-8;
  TENON_OPTION(double, weight_decay) = 1e-2;
  TENON_OPTION(bool, amsgrad) = false;
};

struct RMSpropOptions : OptimizerCloneableOptions<RMSpropOptions> {
  RMSpropOptions() = default;
  RMSpropOptions(double lr) : lr_(lr) {}

  TENON_OPTION(double, lr) = 1e-2;
  TENON_OPTION(double, alpha) = 0.99;
  TENON_OPTION(double, eps) = 1e-8;
  TENON_OPTION(double, weight_decay) = 0;
  TENON_OPTION(double, momentum) = 0;
  TENON_OPTION(bool, centered) = false;
};

/// Runs a step as one kernel for each group, dtype and device, with 256 tensors in each launch. A
/// state has its parameter's dtype, and the arithmetic is in float32 or wider.
class TENON_API FusedOptimizer : public Optimizer {
 public:
  FusedOptimizer(FusedOptimizer&&) noexcept;
  ~FusedOptimizer() override;

  Tensor step(LossClosure closure = nullptr) override;
  void upload_learning_rates() override;
  StateDict state_dict() const override;
  void load_state_dict(const StateDict& state) override;

 protected:
  FusedOptimizer(const std::vector<OptimizerParamGroup>& groups,
                 std::unique_ptr<OptimizerOptions> defaults);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <class Options>
class OptimizerWith : public FusedOptimizer {
 public:
  explicit OptimizerWith(const std::vector<OptimizerParamGroup>& groups,
                         const Options& defaults = {})
      : FusedOptimizer(groups, defaults.clone()) {}
  explicit OptimizerWith(std::vector<Tensor> parameters, const Options& defaults = {})
      : OptimizerWith(std::vector{OptimizerParamGroup(std::move(parameters))}, defaults) {}
};
using SGD = OptimizerWith<SGDOptions>;
using Adam = OptimizerWith<AdamOptions>;
using AdamW = OptimizerWith<AdamWOptions>;
using RMSprop = OptimizerWith<RMSpropOptions>;

/// Sets an optimiser's learning rates at each step(). The optimiser must outlive it.
class TENON_API LRScheduler {
 public:
  explicit LRScheduler(Optimizer& optimizer) : optimizer_(optimizer) {}
  virtual ~LRScheduler();

  void step();
  /// The state is the number of steps. The optimiser's has the rates.
  StateDict state_dict() const;
  void load_state_dict(const StateDict& state);

 protected:
  /// Returns the next rate of each group.
  virtual std::vector<double> get_lrs() = 0;
  std::vector<double> get_current_lrs() const;
  void set_lrs(const std::vector<double>& rates);

  unsigned step_count_ = 0;  ///< This many calls of step() came before the present one.

 private:
  Optimizer& optimizer_;
};

/// Multiplies the rates by `gamma` after each `step_size` steps. As in libtorch, and unlike in
/// Python, the first step() does not count.
class TENON_API StepLR : public LRScheduler {
 public:
  StepLR(Optimizer& optimizer, unsigned step_size, double gamma = 0.1);

 private:
  std::vector<double> get_lrs() override;

  unsigned step_size_;
  double gamma_;
};

/// After n steps, each rate is factor(n) times the one that its group had at construction.
class TENON_API LambdaLR : public LRScheduler {
 public:
  LambdaLR(Optimizer& optimizer, std::function<double(int64_t)> factor);

 private:
  std::vector<double> get_lrs() override;
  std::vector<double> rates_after(int64_t steps) const;

  std::vector<double> first_rates_;
  std::function<double(int64_t)> factor_;
};

class TENON_API ExponentialLR : public LambdaLR {
 public:
  ExponentialLR(Optimizer& optimizer, double gamma);
};

/// Lowers the rates to `eta_min` along half a cosine, over `T_max` steps.
class TENON_API CosineAnnealingLR : public LRScheduler {
 public:
  CosineAnnealingLR(Optimizer& optimizer, int64_t T_max, double eta_min = 0);

 private:
  std::vector<double> get_lrs() override;

  std::vector<double> first_rates_;
  int64_t steps_;
  double lowest_;
};

/// Multiplies the rates by `factor` when a metric has not improved for more than `patience` steps.
class TENON_API ReduceLROnPlateauScheduler {
 public:
  enum SchedulerMode { min, max };
  enum ThresholdMode { rel, abs };

  ReduceLROnPlateauScheduler(Optimizer& optimizer, SchedulerMode mode = min, float factor = 0.1F,
                             int patience = 10, double threshold = 1e-4,
                             ThresholdMode threshold_mode = rel, int cooldown = 0,
                             std::vector<float> min_lr = {}, double eps = 1e-8);

  void step(float metric);
  StateDict state_dict() const;
  void load_state_dict(const StateDict& state);

 private:
  Optimizer& optimizer_;
  std::vector<float> lowest_;
  double sign_, factor_, threshold_, eps_, best_;
  bool is_relative_;
  int patience_, cooldown_, bad_steps_ = 0, resting_steps_ = 0;
};

}  // namespace tenon::optim
