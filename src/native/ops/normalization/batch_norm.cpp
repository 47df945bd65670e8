// Batch norm on either device. The reduction engine finds the statistics, and a pointwise
// expression applies them.
#include <tenon/functions.h>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/each.h"
#include "native/engines/expression.h"
#include "native/engines/reduction.h"
#include "native/formulas.h"
#include "native/ops/normalization/normalization.h"
#include "native/portable/norm_factors.h"

namespace tenon::native {
namespace {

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

// Normalises with known statistics, and computes the channel's factor again for each element.
void normalize_in_one_launch(const Tensor& input, const Tensor& mean, const Tensor& variance,
                             const Tensor& weight, const Tensor& bias, double eps,
                             const Tensor& out) {
  const Tensor centers = per_channel(mean, input.dim());
  const Tensor variances = per_channel(variance, input.dim());
  const Tensor weights = per_channel(weight, input.dim());
  const Tensor biases = per_channel(bias, input.dim());
  Expression e(compute_dtype(input.scalar_type()), out.scalar_type());
  const Term unit = inverse_deviation(e, variances, eps);
  const Term scaled =
      (e.input(input) - e.input(centers)) * (weight.defined() ? unit * e.input(weights) : unit);
  const Term shifted = bias.defined() ? scaled + e.input(biases) : scaled;
  shifted.write_to(out);
}

// Views [C] as the [1, groups, 1] that ChannelNorm takes, with each channel as a group.
Tensor as_groups(const Tensor& values) {
  return make_view(values, {1, values.size(0), 1}, {0, values.stride(0), 0});
}

}  // namespace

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
  const bool saves = save_mean.defined() && save_mean.numel() > 0;
  const bool is_small_on_gpu = input.is_cuda() && input.numel() <= kFewElements;
  if (!training && !saves && is_small_on_gpu)
    return normalize_in_one_launch(input, running_mean, running_var, weight, bias, eps, out);
  const Tensor mean =
      training ? input.new_empty(input.size(1), compute_dtype(input.scalar_type())) : running_mean;
  const Tensor variance = training ? tenon::empty_like(mean) : running_var;
  if (training) reduce(Reducer::kMoments, input, kAllButChannels, variance, mean, {.parameter = 0});
  ChannelNorm norm{.mean = as_groups(mean),
                   .variance = as_groups(variance),
                   .weight = weight,
                   .bias = bias,
                   .eps = eps};
  if (saves) {
    norm.save_mean = save_mean;
    norm.save_rstd = save_invstd;
  }
  if (const double count = values_per_channel(input); training && count > 0) {
    norm.running_mean = running_mean;
    norm.running_var = running_var;
    norm.momentum = momentum;
    norm.correction = count / (count - 1);
  }
  normalize_channels(input, norm, out);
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

// portable/norm_factors.h derives the factors. In evaluation the statistics are constants, so
// grad_input is only grad_out * invstd * weight.
void native_batch_norm_backward_kernel(const Tensor& grad_out, const Tensor& input,
                                       const Tensor& weight, const Tensor& running_mean,
                                       const Tensor& running_var, const Tensor& save_mean,
                                       const Tensor& save_invstd, bool train, double eps,
                                       std::array<bool, 3>, const Tensor& grad_input,
                                       const Tensor& grad_weight, const Tensor& grad_bias) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  const Tensor& given_mean = train ? save_mean : running_mean;
  const Tensor mean = given_mean.to(compute).contiguous();
  const Tensor invstd = train ? save_invstd.to(compute) : tenon::empty_like(mean);
  if (!train) write_inverse_deviation(running_var, eps, compute, invstd);
  const Tensor sums = mean.new_empty({2, mean.numel()});
  if (train || grad_weight.defined() || grad_bias.defined()) {
    const Tensor grad = has_strides(grad_out, input.strides())
                            ? grad_out
                            : tenon::empty_like(input).copy_(grad_out);
    reduce(Reducer::kCenteredDot, grad, kAllButChannels, sums[0], sums[1],
           {.partner = input, .centers = mean});
  }
  const Tensor factors = mean.new_empty({3, mean.numel()});
  const bool centered = needs_centering(input);
  const Tensor& parameter = weight.defined() ? weight : given_mean;
  Each each(input.device(), parameter.scalar_type());
  const kernel::BatchNormGradientFactors work{
      each.view<2>(sums),    each.view<1>(mean),        each.view<1>(invstd),
      each.view<1>(weight),  each.view<1>(grad_weight), each.view<1>(grad_bias),
      each.view<2>(factors), values_per_channel(input), centered};
  each.run(work, {mean.numel()});
  if (!grad_input.defined()) return;

  const auto factor = [&](int64_t which) { return per_channel(factors[which], input.dim()); };
  const Tensor scales = factor(0), slopes = factor(1), shifts = factor(2);
  const Tensor centers = per_channel(mean, input.dim());
  Expression e(compute, input.scalar_type());
  const Term grad = e.input(grad_out), scale = e.input(scales);
  if (!train) return (grad * scale).write_to(grad_input);
  const Term x = centered ? e.input(input) - e.input(centers) : e.input(input);
  e.apply(formulas::affine_pair, {grad, scale, x, e.input(slopes), e.input(shifts)})
      .write_to(grad_input);
}

// The last result is the reserve of a vendor's library, which Tenon does not need.
std::tuple<Tensor, Tensor, Tensor, Tensor> batch_norm_with_update(
    const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& running_mean,
    const Tensor& running_var, double momentum, double eps) {
  return std::tuple_cat(
      batch_norm_legit(input, weight, bias, running_mean, running_var, true, momentum, eps),
      std::tuple(input.new_empty({0}, kByte)));
}

std::tuple<Tensor, Tensor, Tensor, Tensor> batch_norm_no_update(
    const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& running_mean,
    const Tensor& running_var, double momentum, double eps) {
  return std::tuple_cat(
      batch_norm_legit(input, weight, bias, running_mean, running_var, false, momentum, eps),
      std::tuple(input.new_empty({0}, kByte)));
}

}  // namespace tenon::native
