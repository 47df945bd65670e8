// cudnn_batch_norm and its gradient. The native kernels run where cuDNN declines.
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cudnn_wrappers.h"

namespace tenon::native {
namespace {

void check_statistics(const Tensor& input, const char* name, const Tensor& values) {
  TENON_CHECK(values.defined(), "expected a tensor for {}, got none", name);
  check_dtype(name, values, dtype_set(compute_dtype(input.scalar_type())));
}

}  // namespace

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

}  // namespace tenon::native
