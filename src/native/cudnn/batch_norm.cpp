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

using cuda::address;

// cuDNN has engines for aligned, dense tensors of rank 4 or 5, and not for float64.
std::optional<cudnn::BatchNorm> describe(const BatchNormTensors& t, const Tensor& dense_input,
                                         TensorList others) {
  const auto usable = [](const Tensor& tensor) {
    return !tensor.defined() ||
           (tensor.is_non_overlapping_and_dense() &&
            alignment_of(tensor.data_ptr(), cudnn::kFullAlignment) == cudnn::kFullAlignment);
  };
  const Tensor own[] = {dense_input, t.weight, t.bias, t.mean, t.invstd, t.out};
  const Tensor& input = t.input;
  if ((input.dim() != 4 && input.dim() != 5) || input.scalar_type() == kDouble ||
      input.numel() <= input.size(1) || input.numel() > INT32_MAX || !t.bias.defined() ||
      !std::all_of(std::begin(own), std::end(own), usable) ||
      !std::all_of(others.begin(), others.end(), usable)) {
    return std::nullopt;
  }
  return cudnn::BatchNorm{
      input.sizes(),       dense_strides(input.sizes(), input.suggest_memory_format()),
      input.scalar_type(), address(dense_input),
      address(t.weight),   address(t.mean),
      address(t.invstd)};
}

}  // namespace

bool try_cudnn_batch_norm(const BatchNormTensors& tensors, const Tensor& running_mean,
                          const Tensor& running_var, double momentum, double eps) {
  const Tensor input = tensors.input.contiguous(tensors.input.suggest_memory_format());
  const auto problem = describe(tensors, input, {running_mean, running_var});
  return problem &&
         cudnn::run_batch_norm(*problem, address(tensors.bias), address(tensors.out),
                               address(running_mean), address(running_var), momentum, eps);
}

bool try_cudnn_batch_norm_backward(const BatchNormTensors& tensors, const Tensor& grad_output,
                                   const Tensor& grad_weight) {
  const MemoryFormat format = tensors.input.suggest_memory_format();
  const Tensor input = tensors.input.contiguous(format);
  const Tensor grad = grad_output.contiguous(format);
  const auto problem = describe(tensors, input, {grad, grad_weight});
  return problem && cudnn::run_batch_norm_backward(*problem, address(grad), address(tensors.out),
                                                   address(grad_weight), address(tensors.bias));
}

}  // namespace tenon::native

#endif
