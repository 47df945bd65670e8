// Batch norm on either device: the reduction engine for the statistics, and an expression to apply
// them.
#include <tenon/functions.h>

#include "core/overlap.h"
#include "native/convolution.h"
#include "native/declarations.h"
#include "native/entry.h"
#include "native/expression.h"
#include "native/normalization.h"
#include "native/reduce.h"

namespace tenon::native {
namespace {

constexpr uint64_t kAllButChannels = ~uint64_t{2};

// Below this many elements on a GPU, one launch that redoes the channel's arithmetic beats two.
constexpr int64_t kFewElements = int64_t{1} << 21;

ScalarType check_channel_values(const Tensor& input, std::initializer_list<NamedTensor> values) {
  TENON_CHECK(input.dim() >= 2, "expected an input [N, C, ...], got shape {}", input.sizes());
  return check_parameters(input, input.size(1), values);
}

double values_per_channel(const Tensor& input) {
  return static_cast<double>(reduced_length(input.sizes(), kAllButChannels));
}

Term inverse_deviation(Expression& expression, const Tensor& variance, double eps) {
  return rsqrt(expression.input(variance) + expression.input(eps));
}

void write_inverse_deviation(const Tensor& variance, double eps, ScalarType compute,
                             const Tensor& out) {
  Expression expression(compute);
  inverse_deviation(expression, variance, eps).write_to(out);
}

void apply_statistics(const Tensor& input, const Tensor& mean, const Tensor& variance,
                      const Tensor& weight, const Tensor& bias, double eps, const Tensor& out) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  const Tensor centers = per_channel(mean, input.dim());
  const Tensor variances = per_channel(variance, input.dim());
  const Tensor weights = per_channel(weight, input.dim());
  const Tensor biases = per_channel(bias, input.dim());
  const auto scale_in = [&](Expression& expression) {
    const Term unit = inverse_deviation(expression, variances, eps);
    return weight.defined() ? unit * expression.input(weights) : unit;
  };
  Tensor scales;
  if (input.is_cpu() || input.numel() > kFewElements) {
    scales = allocate({variances.sizes(), compute}, input.device());
    Expression expression(compute);
    scale_in(expression).write_to(scales);
  }
  Expression expression(compute, out.scalar_type());
  const Term centered = expression.input(input) - expression.input(centers);
  const Term scaled =
      centered * (scales.defined() ? expression.input(scales) : scale_in(expression));
  (bias.defined() ? scaled + expression.input(biases) : scaled).write_to(out);
}

}  // namespace

void update_running(const Tensor& running, const Tensor& batch, double momentum,
                    double correction) {
  if (!running.defined()) return;
  Expression expression(batch.scalar_type(), running.scalar_type());
  const Term kept = expression.input(running) * expression.input(1 - momentum);
  (kept + expression.input(batch) * expression.input(momentum * correction)).write_to(running);
}

std::array<TensorSpec, 3> native_batch_norm_meta(const Tensor& input, const Tensor& weight,
                                                 const Tensor& bias, const Tensor& running_mean,
                                                 const Tensor& running_var, bool training, double,
                                                 double) {
  const ScalarType parameters = check_channel_values(input, {{"weight", weight},
                                                             {"bias", bias},
                                                             {"running_mean", running_mean},
                                                             {"running_var", running_var}});
  TENON_CHECK(
      running_mean.defined() == running_var.defined() && (training || running_mean.defined()),
      "expected both running_mean and running_var{}",
      training ? ", or neither" : " for evaluation");
  if (training && running_mean.defined()) {
    check_writable(running_mean, "running_mean");
    check_writable(running_var, "running_var");
  }
  // As in ATen, the CPU saves nothing in evaluation.
  const TensorSpec saved{{training || input.is_cuda() ? input.size(1) : 0},
                         statistics_dtype(input, parameters)};
  return {spec_like(input, input.suggest_memory_format()), saved, saved};
}

void native_batch_norm_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                              const Tensor& running_mean, const Tensor& running_var, bool training,
                              double momentum, double eps, const Tensor& out,
                              const Tensor& save_mean, const Tensor& save_invstd) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  Tensor mean = running_mean;
  Tensor variance = running_var;
  if (training) {
    variance = input.new_empty(input.size(1), compute);
    mean = save_mean.defined() && save_mean.scalar_type() == compute ? save_mean
                                                                     : tenon::empty_like(variance);
    reduce(Reducer::kMoments, input, kAllButChannels, variance, mean, {.parameter = 0});
    if (const double count = values_per_channel(input); count > 0) {
      update_running(running_mean, mean, momentum, 1);
      update_running(running_var, variance, momentum, count / (count - 1));
    }
  }
  apply_statistics(input, mean, variance, weight, bias, eps, out);
  if (!save_mean.defined() || save_mean.numel() == 0) return;
  save_mean.copy_(mean);
  write_inverse_deviation(variance, eps, compute, save_invstd);
}

Tensor batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  double momentum, double eps, bool /*cudnn_enabled*/) {
  if (input.numel() == 0) return input.clone();
  Tensor out = allocate(native_batch_norm_meta(input, weight, bias, running_mean, running_var,
                                               training, momentum, eps)[0],
                        input.device());
  native_batch_norm_kernel(input, weight, bias, running_mean, running_var, training, momentum, eps,
                           out, {}, {});
  return out;
}

std::tuple<Tensor, Tensor, Tensor> batch_norm_legit(const Tensor& input, const Tensor& weight,
                                                    const Tensor& bias, const Tensor& running_mean,
                                                    const Tensor& running_var, bool training,
                                                    double momentum, double eps) {
  return tenon::native_batch_norm(input, weight, bias, running_mean, running_var, training,
                                  momentum, eps);
}

std::tuple<Tensor, Tensor, Tensor> batch_norm_legit(const Tensor& input, const Tensor& weight,
                                                    const Tensor& bias, bool training,
                                                    double momentum, double eps) {
  return batch_norm_legit(input, weight, bias, {}, {}, training, momentum, eps);
}

std::tuple<Tensor, Tensor, Tensor> batch_norm_no_training(const Tensor& input, const Tensor& weight,
                                                          const Tensor& bias,
                                                          const Tensor& running_mean,
                                                          const Tensor& running_var,
                                                          double momentum, double eps) {
  return batch_norm_legit(input, weight, bias, running_mean, running_var, false, momentum, eps);
}

std::array<TensorSpec, 3> native_batch_norm_backward_meta(
    const Tensor& grad_out, const Tensor& input, const Tensor& weight, const Tensor& running_mean,
    const Tensor& running_var, const Tensor& save_mean, const Tensor& save_invstd, bool train,
    double, std::array<bool, 3> output_mask) {
  TENON_CHECK(grad_out.sizes() == input.sizes(), "expected grad_out of shape {}, got {}",
              input.sizes(), grad_out.sizes());
  check_same_dtype("grad_out", grad_out, "input", input);
  const NamedTensor mean =
      train ? NamedTensor{"save_mean", save_mean} : NamedTensor{"running_mean", running_mean};
  const NamedTensor spread =
      train ? NamedTensor{"save_invstd", save_invstd} : NamedTensor{"running_var", running_var};
  TENON_CHECK(mean.tensor.defined() && spread.tensor.defined(),
              "expected {} and {} when train is {}", mean.name, spread.name, train);
  const ScalarType statistics = check_channel_values(input, {mean, spread});
  check_channel_values(input, {{"weight", weight}});
  const TensorSpec per_channel{{input.size(1)},
                               weight.defined() ? weight.scalar_type() : statistics};
  std::array<TensorSpec, 3> specs{spec_like(input, input.suggest_memory_format()), per_channel,
                                  per_channel};
  for (size_t i = 0; i < specs.size(); ++i) specs[i].defined = output_mask[i];
  return specs;
}

// With u = (x - mean) * invstd and means over a channel, training has
//   grad_input = (g - mean(g) - u * mean(g * u)) * invstd * weight,
// and evaluation, whose statistics are constants, only g * invstd * weight.
void native_batch_norm_backward_kernel(const Tensor& grad_out, const Tensor& input,
                                       const Tensor& weight, const Tensor& running_mean,
                                       const Tensor& running_var, const Tensor& save_mean,
                                       const Tensor& save_invstd, bool train, double eps,
                                       std::array<bool, 3>, const Tensor& grad_input,
                                       const Tensor& grad_weight, const Tensor& grad_bias) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  const Tensor mean = (train ? save_mean : running_mean).to(compute).contiguous();
  const Tensor invstd = train ? save_invstd.to(compute) : tenon::empty_like(mean);
  if (!train) write_inverse_deviation(running_var, eps, compute, invstd);
  const Tensor dot = tenon::empty_like(mean);
  const Tensor sum = grad_bias.defined() && grad_bias.scalar_type() == compute
                         ? grad_bias
                         : tenon::empty_like(mean);
  if (train || grad_weight.defined() || grad_bias.defined()) {
    const Tensor grad = has_strides(grad_out, input.strides())
                            ? grad_out
                            : tenon::empty_like(input).copy_(grad_out);
    reduce(Reducer::kCenteredDot, grad, kAllButChannels, dot, sum,
           {.partner = input, .centers = mean});
  }
  if (grad_weight.defined()) tenon::mul_out(grad_weight, dot, invstd);
  if (grad_bias.defined()) grad_bias.copy_(sum);
  if (!grad_input.defined()) return;

  const int64_t rank = input.dim();
  const Tensor scales = per_channel(weight.defined() ? invstd.mul(weight) : invstd, rank);
  const Tensor centers = per_channel(mean, rank);
  const Tensor sums = per_channel(sum, rank);
  const Tensor slopes = train ? per_channel(dot.mul_(invstd.square()), rank) : Tensor();
  Expression expression(compute, input.scalar_type());
  Term value = expression.input(grad_out);
  if (train) {
    const Term centered = expression.input(input) - expression.input(centers);
    const Term drift = centered * expression.input(slopes);
    const Term total = drift + expression.input(sums);
    value = value - total * expression.input(1 / values_per_channel(input));
  }
  (value * expression.input(scales)).write_to(grad_input);
}

}  // namespace tenon::native
