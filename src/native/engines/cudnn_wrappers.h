// The entry points of native/cudnn. A build without cuDNN has stubs for them.
//
// Each try_* function returns false, having written nothing, if cuDNN is absent or does not support
// the problem.
#pragma once

#include "core/problems/attention.h"
#include "core/problems/conv_geometry.h"
#include "core/problems/recurrent.h"

namespace tenon::native {

/// The tensors must be dense in the geometry's format.
bool try_cudnn_convolution(const ConvProblem& problem, const ConvTensors& tensors);

/// In the backward pass, `bias` and `out` receive the gradients of the bias and of the input.
struct BatchNormTensors {
  const Tensor &input, &weight, &bias, &mean, &invstd, &out;
};
bool try_cudnn_batch_norm(const BatchNormTensors& tensors, const Tensor& running_mean,
                          const Tensor& running_var, double momentum, double eps);
bool try_cudnn_batch_norm_backward(const BatchNormTensors& tensors, const Tensor& grad_output,
                                   const Tensor& grad_weight);

bool try_cudnn_affine_grid(const Tensor& theta, const Tensor& grid);
bool try_cudnn_affine_grid_backward(const Tensor& grad_grid, const Tensor& grad_theta);
bool try_cudnn_grid_sampler(const Tensor& input, const Tensor& grid, const Tensor& out);
bool try_cudnn_grid_sampler_backward(const Tensor& input, const Tensor& grid,
                                     const Tensor& grad_output, const Tensor& grad_input,
                                     const Tensor& grad_grid);

bool cudnn_has_attention_backward(const Attention& problem);
bool try_cudnn_attention(const Attention& problem);
bool try_cudnn_attention_backward(const Attention& problem, const AttentionGradients& gradients);

/// Returns the offset of each weight in cuDNN's weight space, and then the size of that space, in
/// elements. The list is empty if cuDNN does not support these layers.
std::vector<int64_t> cudnn_weight_offsets(const RecurrentLayers& layers);
/// Fills the run's results. If `reserve` is not null, it receives the reserve space that the
/// backward pass needs.
bool try_cudnn_recurrent(const RecurrentRun& run, Tensor* reserve);
bool try_cudnn_recurrent_backward(const RecurrentRun& run, const RecurrentGradients& gradients,
                                  const Tensor& reserve);
Tensor cudnn_dropout_state(double dropout, int64_t seed, Device device);

/// The tensors are contiguous. `labels` is the concatenation of all the targets. It and both
/// lengths are int32 on the device.
struct CtcTensors {
  const Tensor &log_probs, &labels, &input_lengths, &target_lengths, &losses, &gradient;
};
bool try_cudnn_ctc(const CtcTensors& tensors, int64_t longest_target, bool deterministic);

}  // namespace tenon::native
