#include <tenon/nn/init.h>
#include <tenon/nn/normalization.h>

#include "core/check.h"

namespace tenon::nn {
namespace {

void reset_affine(const Tensor& weight, const Tensor& bias) {
  if (weight.defined()) init::ones_(weight);
  if (bias.defined()) init::zeros_(bias);
}

Tensor filled_if(bool exists, IntArrayRef shape, double value) {
  return exists ? tenon::full(shape, value) : Tensor();
}

}  // namespace

Tensor functional::batch_norm(const Tensor& input, const Tensor& running_mean,
                              const Tensor& running_var, const BatchNormFuncOptions& options) {
  TENON_CHECK(input.dim() >= 2, "batch_norm: expected an input [N, C, ...], got shape {}",
              input.sizes());
  TENON_CHECK(!options.training() || input.numel() != input.size(1),
              "batch_norm: expected more than one value in each channel for training, got shape {}",
              input.sizes());
  return tenon::batch_norm(input, options.weight(), options.bias(), running_mean, running_var,
                           options.training(), options.momentum(), options.eps(),
                           /*cudnn_enabled=*/true);
}

Tensor functional::local_response_norm(const Tensor& input,
                                       const LocalResponseNormOptions& options) {
  TENON_CHECK(input.dim() >= 3, "expected an input [N, C, L, ...], got shape {}", input.sizes());
  const int64_t size = options.size();
  const Tensor squares =
      tenon::constant_pad_nd(input.square().flatten(2), {0, 0, size / 2, (size - 1) / 2});
  const Tensor means = tenon::avg_pool2d(squares.unsqueeze(1), {size, 1}, 1).view(input.sizes());
  return input.div(means.mul(options.alpha()).add(options.k()).pow(options.beta()));
}

void ChannelStatistics::register_in(Module& module, int64_t channels, bool affine, bool tracks) {
  weight = module.register_parameter("weight", filled_if(affine, channels, 1));
  bias = module.register_parameter("bias", filled_if(affine, channels, 0));
  running_mean = module.register_buffer("running_mean", filled_if(tracks, channels, 0));
  running_var = module.register_buffer("running_var", filled_if(tracks, channels, 1));
  num_batches_tracked =
      module.register_buffer("num_batches_tracked", tracks ? tenon::zeros({}, kLong) : Tensor());
}

void ChannelStatistics::reset_running_stats() {
  reset_affine(running_var, running_mean);
  if (num_batches_tracked.defined()) num_batches_tracked.zero_();
}

void ChannelStatistics::reset_parameters() {
  reset_running_stats();
  reset_affine(weight, bias);
}

Tensor ChannelStatistics::run(const Tensor& input, int64_t rank, bool per_instance,
                              bool is_training, std::optional<double> momentum, double eps) const {
  const bool is_short = input.dim() == rank + 1 && (per_instance || rank == 1);
  TENON_CHECK(is_short || input.dim() == rank + 2,
              "expected an input of {} dimensions, got shape {}", rank + 2, input.sizes());
  const bool measures = is_training || !running_mean.defined();
  if (per_instance) {
    const Tensor result = tenon::instance_norm(is_short ? input.unsqueeze(0) : input, weight, bias,
                                               running_mean, running_var, measures,
                                               momentum.value_or(0), eps, /*cudnn_enabled=*/true);
    return is_short ? result.squeeze(0) : result;
  }
  if (is_training && running_mean.defined()) {
    num_batches_tracked.add_(1);
    if (!momentum) momentum = 1 / num_batches_tracked.item<double>();
  }
  return functional::batch_norm(input, running_mean, running_var,
                                functional::BatchNormFuncOptions()
                                    .weight(weight)
                                    .bias(bias)
                                    .training(measures)
                                    .momentum(momentum.value_or(0))
                                    .eps(eps));
}

void LayerNormImpl::reset() {
  weight = register_parameter(
      "weight", filled_if(options.elementwise_affine(), options.normalized_shape(), 1));
  bias = register_parameter("bias",
                            filled_if(options.elementwise_affine(), options.normalized_shape(), 0));
}
void LayerNormImpl::reset_parameters() { reset_affine(weight, bias); }

void RMSNormImpl::reset() {
  weight = register_parameter(
      "weight", filled_if(options.elementwise_affine(), options.normalized_shape(), 1));
}
void RMSNormImpl::reset_parameters() { reset_affine(weight, {}); }

void GroupNormImpl::reset() {
  weight = register_parameter("weight", filled_if(options.affine(), options.num_channels(), 1));
  bias = register_parameter("bias", filled_if(options.affine(), options.num_channels(), 0));
}
void GroupNormImpl::reset_parameters() { reset_affine(weight, bias); }

}  // namespace tenon::nn
