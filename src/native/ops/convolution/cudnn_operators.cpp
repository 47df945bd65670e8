// The cudnn_* operators: their checks, and the native kernel wherever cuDNN has no engine.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::native {
namespace {

constexpr int64_t kBilinear = 0;
constexpr int64_t kZeros = 0;

void check_statistics(const Tensor& input, const char* name, const Tensor& values) {
  TENON_CHECK(values.defined(), "expected a tensor for {}, got none", name);
  check_dtype(name, values, dtype_set(compute_dtype(input.scalar_type())));
}

}  // namespace

TensorSpec cudnn_convolution_meta(const Tensor& self, const Tensor& weight, IntArrayRef padding,
                                  IntArrayRef stride, IntArrayRef dilation, int64_t groups, bool,
                                  bool, bool) {
  return convolution_meta(self, weight, {}, stride, padding, dilation, false, {}, groups);
}

void cudnn_convolution_kernel(const Tensor& self, const Tensor& weight, IntArrayRef padding,
                              IntArrayRef stride, IntArrayRef dilation, int64_t groups,
                              bool benchmark, bool deterministic, bool allow_tf32,
                              const Tensor& out) {
  run_convolution(conv_geometry(self, weight, {}, {stride, padding, dilation, groups}),
                  ConvPass::kForward, EnginePolicy{benchmark, deterministic, allow_tf32},
                  {self, weight, out});
}

TensorSpec cudnn_convolution_transpose_meta(const Tensor& self, const Tensor& weight,
                                            IntArrayRef padding, IntArrayRef output_padding,
                                            IntArrayRef stride, IntArrayRef dilation,
                                            int64_t groups, bool, bool, bool) {
  return convolution_meta(self, weight, {}, stride, padding, dilation, true, output_padding,
                          groups);
}

void cudnn_convolution_transpose_kernel(const Tensor& self, const Tensor& weight,
                                        IntArrayRef padding, IntArrayRef output_padding,
                                        IntArrayRef stride, IntArrayRef dilation, int64_t groups,
                                        bool benchmark, bool deterministic, bool allow_tf32,
                                        const Tensor& out) {
  run_convolution(
      conv_geometry(self, weight, {}, {stride, padding, dilation, groups, true, output_padding}),
      ConvPass::kBackwardData, EnginePolicy{benchmark, deterministic, allow_tf32},
      {out, weight, self});
}

TensorSpec cudnn_convolution_relu_meta(const Tensor& self, const Tensor& weight, const Tensor& bias,
                                       IntArrayRef stride, IntArrayRef padding,
                                       IntArrayRef dilation, int64_t groups) {
  return convolution_meta(self, weight, bias, stride, padding, dilation, false, {}, groups);
}

void cudnn_convolution_relu_kernel(const Tensor& self, const Tensor& weight, const Tensor& bias,
                                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                                   int64_t groups, const Tensor& out) {
  cudnn_convolution_add_relu_kernel(self, weight, {}, nullopt, bias, stride, padding, dilation,
                                    groups, out);
}

TensorSpec cudnn_convolution_add_relu_meta(const Tensor& self, const Tensor& weight,
                                           const Tensor& z, const std::optional<Scalar>&,
                                           const Tensor& bias, IntArrayRef stride,
                                           IntArrayRef padding, IntArrayRef dilation,
                                           int64_t groups) {
  TensorSpec spec =
      cudnn_convolution_relu_meta(self, weight, bias, stride, padding, dilation, groups);
  TENON_CHECK(z.sizes() == IntArrayRef(spec.shape), "expected z of shape {}, got {}", spec.shape,
              z.sizes());
  check_same_dtype("z", z, "self", self);
  return spec;
}

void cudnn_convolution_add_relu_kernel(const Tensor& self, const Tensor& weight, const Tensor& z,
                                       const std::optional<Scalar>& alpha, const Tensor& bias,
                                       IntArrayRef stride, IntArrayRef padding,
                                       IntArrayRef dilation, int64_t groups, const Tensor& out) {
  // cuDNN's precompiled engines have a ReLU only after a bias.
  const Tensor addend = bias.defined() ? bias : out.new_zeros(out.size(1));
  run_convolution(conv_geometry(self, weight, bias, {stride, padding, dilation, groups}),
                  ConvPass::kForward, global_policy(),
                  {self, weight, out, addend, z, alpha.value_or(1).toDouble(), /*relu=*/true});
}

std::array<TensorSpec, 4> cudnn_batch_norm_meta(const Tensor& input, const Tensor& weight,
                                                const Tensor& bias, const Tensor& running_mean,
                                                const Tensor& running_var, bool training,
                                                double exponential_average_factor, double epsilon) {
  check_statistics(input, "weight", weight);
  const auto specs = native_batch_norm_meta(input, weight, bias, running_mean, running_var,
                                            training, exponential_average_factor, epsilon);
  const TensorSpec saved{{training ? input.size(1) : 0}, weight.scalar_type()};
  return {specs[0], saved, saved, TensorSpec{{0}, kByte}};
}

void cudnn_batch_norm_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                             const Tensor& running_mean, const Tensor& running_var, bool training,
                             double exponential_average_factor, double epsilon, const Tensor& out,
                             const Tensor& save_mean, const Tensor& save_invstd,
                             const Tensor& /*reserve*/) {
  if (training &&
      try_cudnn_batch_norm({input, weight, bias, save_mean, save_invstd, out}, running_mean,
                           running_var, exponential_average_factor, epsilon))
    return;
  native_batch_norm_kernel(input, weight, bias, running_mean, running_var, training,
                           exponential_average_factor, epsilon, out, save_mean, save_invstd);
}

std::array<TensorSpec, 3> cudnn_batch_norm_backward_meta(
    const Tensor& input, const Tensor& grad_output, const Tensor& weight, const Tensor&,
    const Tensor&, const Tensor& save_mean, const Tensor& save_var, double epsilon, const Tensor&) {
  check_statistics(input, "weight", weight);
  check_statistics(input, "save_mean", save_mean);
  check_statistics(input, "save_var", save_var);
  return native_batch_norm_backward_meta(grad_output, input, weight, {}, {}, save_mean, save_var,
                                         true, epsilon, {true, true, true});
}

void cudnn_batch_norm_backward_kernel(const Tensor& input, const Tensor& grad_output,
                                      const Tensor& weight, const Tensor&, const Tensor&,
                                      const Tensor& save_mean, const Tensor& save_var,
                                      double epsilon, const Tensor&, const Tensor& grad_input,
                                      const Tensor& grad_weight, const Tensor& grad_bias) {
  if (try_cudnn_batch_norm_backward({input, weight, grad_bias, save_mean, save_var, grad_input},
                                    grad_output, grad_weight))
    return;
  native_batch_norm_backward_kernel(grad_output, input, weight, {}, {}, save_mean, save_var, true,
                                    epsilon, {}, grad_input, grad_weight, grad_bias);
}

TensorSpec cudnn_affine_grid_generator_meta(const Tensor& theta, int64_t N, int64_t C, int64_t H,
                                            int64_t W) {
  return affine_grid_generator_meta(theta, {N, C, H, W}, true);
}

void cudnn_affine_grid_generator_kernel(const Tensor& theta, int64_t N, int64_t C, int64_t H,
                                        int64_t W, const Tensor& out) {
  if (!try_cudnn_affine_grid(theta, out))
    affine_grid_generator_kernel(theta, {N, C, H, W}, true, out);
}

TensorSpec cudnn_affine_grid_generator_backward_meta(const Tensor& grad, int64_t N, int64_t C,
                                                     int64_t H, int64_t W) {
  checked_numel({N, C, H, W});
  TENON_CHECK(grad.sizes() == IntArrayRef({N, H, W, 2}),
              "expected grad of shape [{}, {}, {}, 2], got {}", N, H, W, grad.sizes());
  return {{N, 2, 3}, grad.scalar_type()};
}

void cudnn_affine_grid_generator_backward_kernel(const Tensor& grad, int64_t N, int64_t C,
                                                 int64_t H, int64_t W, const Tensor& out) {
  if (!try_cudnn_affine_grid_backward(grad, out))
    out.copy_(native::affine_grid_generator_backward(grad, {N, C, H, W}, true));
}

TensorSpec cudnn_grid_sampler_meta(const Tensor& self, const Tensor& grid) {
  return grid_sampler_2d_meta(self, grid, kBilinear, kZeros, true);
}

void cudnn_grid_sampler_kernel(const Tensor& self, const Tensor& grid, const Tensor& out) {
  if (!try_cudnn_grid_sampler(self, grid, out))
    grid_sampler_kernel(self, grid, kBilinear, kZeros, true, out);
}

std::array<TensorSpec, 2> cudnn_grid_sampler_backward_meta(const Tensor& self, const Tensor& grid,
                                                           const Tensor& grad_output) {
  return grid_sampler_2d_backward_meta(grad_output, self, grid, kBilinear, kZeros, true,
                                       {true, true});
}

void cudnn_grid_sampler_backward_kernel(const Tensor& self, const Tensor& grid,
                                        const Tensor& grad_output, const Tensor& grad_self,
                                        const Tensor& grad_grid) {
  if (try_cudnn_grid_sampler_backward(self, grid, grad_output, grad_self, grad_grid)) return;
  grid_sampler_backward_kernel(grad_output, self, grid, kBilinear, kZeros, true, {}, grad_self,
                               grad_grid);
}

}  // namespace tenon::native
