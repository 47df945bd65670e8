// The cudnn_convolution operators. The native kernels run where cuDNN has no engine.
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::native {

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
                  {.x = self, .w = weight, .y = out});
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
      {.x = out, .w = weight, .y = self});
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
                  {.x = self,
                   .w = weight,
                   .y = out,
                   .bias = addend,
                   .residual = z,
                   .alpha = alpha.value_or(1).toDouble(),
                   .activation = Activation::kRelu});
}

}  // namespace tenon::native
