// Training batch norm through cuDNN.
#include "Config.h"
#include "native/engines/cudnn_wrappers.h"

#if !TENON_CUDNN_ENABLED()

namespace tenon::native {

bool try_cudnn_batch_norm(const BatchNormTensors&, const Tensor&, const Tensor&, double, double) {
  return false;
}
bool try_cudnn_batch_norm_backward(const BatchNormTensors&, const Tensor&, const Tensor&) {
  return false;
}

}  // namespace tenon::native

#else

#include "cuda/runtime.h"
#include "cudnn/batch_norm.h"

namespace tenon::native {
namespace {

// cuDNN has engines for aligned, dense tensors of rank 4 or 5, and not for float64. It would
// transpose a contiguous image both ways, which the native kernels need not.
std::optional<cudnn::BatchNorm> describe(const BatchNormTensors& t, const Tensor& dense_input,
                                         TensorList others) {
  const auto usable = [](const Tensor& tensor) {
    return !tensor.defined() ||
           (tensor.is_non_overlapping_and_dense() &&
            alignment_of(tensor.data_ptr(), cudnn::kFullAlignment) == cudnn::kFullAlignment);
  };
  const Tensor own[] = {dense_input, t.weight, t.bias, t.mean, t.invstd, t.out};
  const Tensor& input = t.input;
  if (input.suggest_memory_format() == MemoryFormat::Contiguous) return std::nullopt;
  if (input.scalar_type() == kDouble || !t.bias.defined()) return std::nullopt;
  const bool has_several_values_per_channel = input.numel() > input.size(1);
  if (!has_several_values_per_channel || input.numel() > INT32_MAX) return std::nullopt;
  if (!std::ranges::all_of(own, usable) || !std::ranges::all_of(others, usable))
    return std::nullopt;
  return cudnn::BatchNorm{.sizes = input.sizes(),
                          .strides = dense_strides(input.sizes(), input.suggest_memory_format()),
                          .dtype = input.scalar_type(),
                          .x = device_address(dense_input),
                          .scale = device_address(t.weight),
                          .mean = device_address(t.mean),
                          .invstd = device_address(t.invstd)};
}

}  // namespace

bool try_cudnn_batch_norm(const BatchNormTensors& tensors, const Tensor& running_mean,
                          const Tensor& running_var, double momentum, double eps) {
  const Tensor input = tensors.input.contiguous(tensors.input.suggest_memory_format());
  const auto problem = describe(tensors, input, {running_mean, running_var});
  return problem && cudnn::run_batch_norm(*problem, device_address(tensors.bias),
                                          device_address(tensors.out), device_address(running_mean),
                                          device_address(running_var), momentum, eps);
}

bool try_cudnn_batch_norm_backward(const BatchNormTensors& tensors, const Tensor& grad_output,
                                   const Tensor& grad_weight) {
  const MemoryFormat format = tensors.input.suggest_memory_format();
  const Tensor input = tensors.input.contiguous(format);
  const Tensor grad = grad_output.contiguous(format);
  const auto problem = describe(tensors, input, {grad, grad_weight});
  return problem &&
         cudnn::run_batch_norm_backward(*problem, device_address(grad), device_address(tensors.out),
                                        device_address(grad_weight), device_address(tensors.bias));
}

}  // namespace tenon::native

#endif
