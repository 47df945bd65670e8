// Normalising groups of channels in each sample: group norm and instance norm.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/engines/kernel_program.h"
#include "native/engines/reduction.h"
#include "native/ops/normalization/normalization.h"

namespace tenon::native {
namespace {

// Checks the sizes, and returns [N, groups, channels of a group, pixels].
Shape grouped_shape(const Tensor& input, int64_t samples, int64_t channels, int64_t pixels,
                    int64_t groups) {
  TENON_CHECK(groups > 0 && channels % groups == 0,
              "expected a number of groups that divides {} channels, got {}", channels, groups);
  TENON_CHECK(checked_numel({samples, channels, pixels}) == input.numel(),
              "expected an input of [{}, {}, {}] elements, got shape {}", samples, channels, pixels,
              input.sizes());
  return {samples, groups, channels / groups, pixels};
}

Shape grouped_shape(const Tensor& input, int64_t groups) {
  TENON_CHECK(input.dim() >= 2, "expected an input [N, C, ...], got shape {}", input.sizes());
  return grouped_shape(input, input.size(0), input.size(1), product(input.sizes().slice(2)),
                       groups);
}

// Normalises each group into `out`, and returns the statistics. It also fills any `mean` and
// `rstd`.
ChannelNorm normalize_groups(const Tensor& input, const Shape& grouped, const Tensor& weight,
                             const Tensor& bias, double eps, const Tensor& out,
                             const Tensor& mean = {}, const Tensor& rstd = {}) {
  const Tensor values = input.reshape(grouped);
  // In channels-last, a narrow group is only a few bytes of each pixel. It is faster to read whole
  // pixels and find each channel's moments, which normalize_channels() then merges.
  constexpr int64_t kWidestNarrow = 64;
  const bool by_channels = values.stride(2) == 1 && grouped[2] <= kWidestNarrow && grouped[3] > 1;
  const Tensor centers = input.new_empty({grouped[0], grouped[1], by_channels ? grouped[2] : 1},
                                         compute_dtype(input.scalar_type()));
  ChannelNorm norm{.mean = centers,
                   .variance = tenon::empty_like(centers),
                   .weight = weight,
                   .bias = bias,
                   .eps = eps,
                   .save_mean = mean,
                   .save_rstd = rstd};
  constexpr uint64_t kPixels = 0b1000, kChannelsAndPixels = 0b1100;
  reduce(Reducer::kMoments, values, by_channels ? kPixels : kChannelsAndPixels, norm.variance,
         norm.mean, {.parameter = 0});
  const Shape image{grouped[0], grouped[1] * grouped[2], grouped[3]};
  normalize_channels(values.reshape(image), norm, out.view(image));
  return norm;
}

TensorSpec result_spec(const Tensor& input) {
  return spec_like(input, input.suggest_memory_format());
}

}  // namespace

std::array<TensorSpec, 3> native_group_norm_meta(const Tensor& input, const Tensor& weight,
                                                 const Tensor& bias, int64_t N, int64_t C,
                                                 int64_t HxW, int64_t group, double) {
  grouped_shape(input, N, C, HxW, group);
  const TensorSpec statistic{{N, group},
                             check_parameters(input, C, {{"weight", weight}, {"bias", bias}})};
  return {result_spec(input), statistic, statistic};
}

void native_group_norm_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                              int64_t N, int64_t C, int64_t HxW, int64_t group, double eps,
                              const Tensor& out, const Tensor& mean, const Tensor& rstd) {
  normalize_groups(input, grouped_shape(input, N, C, HxW, group), weight, bias, eps, out, mean,
                   rstd);
}

TensorSpec group_norm_meta(const Tensor& input, int64_t num_groups, const Tensor& weight,
                           const Tensor& bias, double, bool) {
  grouped_shape(input, num_groups);
  check_parameters(input, input.size(1), {{"weight", weight}, {"bias", bias}});
  return result_spec(input);
}

void group_norm_kernel(const Tensor& input, int64_t num_groups, const Tensor& weight,
                       const Tensor& bias, double eps, bool, const Tensor& out) {
  normalize_groups(input, grouped_shape(input, num_groups), weight, bias, eps, out);
}

TensorSpec instance_norm_meta(const Tensor& input, const Tensor& weight, const Tensor& bias,
                              const Tensor& running_mean, const Tensor& running_var,
                              bool use_input_stats, double momentum, double eps, bool) {
  native_batch_norm_meta(input, weight, bias, running_mean, running_var, use_input_stats, momentum,
                         eps);
  return spec_like(input);
}

void instance_norm_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                          const Tensor& running_mean, const Tensor& running_var,
                          bool use_input_stats, double momentum, double eps, bool,
                          const Tensor& out) {
  if (!use_input_stats)
    return native_batch_norm_kernel(input, weight, bias, running_mean, running_var, false, momentum,
                                    eps, out, {}, {});
  const Shape grouped = grouped_shape(input, input.size(1));
  const ChannelNorm moments = normalize_groups(input, grouped, weight, bias, eps, out);
  const auto count = static_cast<double>(grouped[3]);
  if (!running_mean.defined()) return;
  update_running(running_mean, moments.mean.mean({0, 2}), momentum, 1);
  update_running(running_var, moments.variance.mean({0, 2}), momentum, count / (count - 1));
}

std::array<TensorSpec, 3> native_group_norm_backward_meta(const Tensor& grad_out,
                                                          const Tensor& input, const Tensor& mean,
                                                          const Tensor& rstd, const Tensor& weight,
                                                          int64_t N, int64_t C, int64_t HxW,
                                                          int64_t group,
                                                          std::array<bool, 3> output_mask) {
  grouped_shape(input, N, C, HxW, group);
  check_gradient_inputs(grad_out, input, mean, rstd, N * group);
  const TensorSpec parameter{{C}, check_parameters(input, C, {{"weight", weight}})};
  std::array<TensorSpec, 3> specs{result_spec(input), parameter, parameter};
  for (size_t i = 0; i < specs.size(); ++i) specs[i].defined = output_mask[i];
  return specs;
}

// With u = (x - mean) * rstd, g = grad_out * weight, and means over a group,
//   grad_input = (g - mean(g) - u * mean(g * u)) * rstd.
// One pass over the image sums each channel. Those sums give three factors for each channel, and a
// second pass applies them.
void native_group_norm_backward_kernel(const Tensor& grad_out, const Tensor& input,
                                       const Tensor& mean, const Tensor& rstd, const Tensor& weight,
                                       int64_t N, int64_t C, int64_t HxW, int64_t group,
                                       std::array<bool, 3>, const Tensor& grad_input,
                                       const Tensor& grad_weight, const Tensor& grad_bias) {
  const Shape grouped = grouped_shape(input, N, C, HxW, group);
  constexpr uint64_t kChannelsOfGroup = 0b100, kPixels = 0b1000;
  const Shape by_group{N, group, 1, 1};
  const Tensor grad = grad_out.reshape(grouped), values = input.reshape(grouped);
  const Tensor scratch =
      input.new_empty({6, N, group, grouped[2], 1}, compute_dtype(input.scalar_type()));
  const Tensor centers = scratch[0].copy_(mean.reshape(by_group)), dots = scratch[1],
               sums = scratch[2];
  const Tensor scales = scratch[3], slopes = scratch[4], shifts = scratch[5];
  const Tensor inverse = rstd.reshape(by_group);
  {
    KernelProgram channels(values, kPixels);
    const KernelValue g = channels.load(grad);
    channels.store(dots, row_sum(g * (channels.load(values) - channels.load(centers))));
    channels.store(sums, row_sum(g));
    channels.run();
  }
  dots.mul_(inverse);
  if (grad_weight.defined()) grad_weight.copy_(dots.sum(0).view(C));
  if (grad_bias.defined()) grad_bias.copy_(sums.sum(0).view(C));
  if (!grad_input.defined() || grad_input.numel() == 0) return;
  {
    KernelProgram groups(dots, kChannelsOfGroup);
    const KernelValue unit = groups.load(inverse);
    const KernelValue gain =
        weight.defined() ? groups.load(weight.view({group, grouped[2], 1})) : 1;
    const KernelValue factor = unit * (-1 / static_cast<double>(grouped[2] * HxW));
    groups.store(scales, unit * gain);
    groups.store(slopes, row_sum(groups.load(dots) * gain) * factor * unit);
    groups.store(shifts, row_sum(groups.load(sums) * gain) * factor);
    groups.run();
  }
  KernelProgram pixels(values, kPixels);
  const KernelValue g = pixels.load(grad), centered = pixels.load(values) - pixels.load(centers);
  pixels.store(grad_input.view(grouped), affine_pair(g, pixels.load(scales), centered,
                                                     pixels.load(slopes), pixels.load(shifts)));
  pixels.run();
}

}  // namespace tenon::native
