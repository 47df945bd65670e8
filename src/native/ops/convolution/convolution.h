// What the convolution operators share: their geometry, and running a pass on the best back end.
#pragma once

#include "core/problems/conv_geometry.h"
#include "native/dispatch/tensor_spec.h"

namespace tenon::native {

struct ConvArguments {
  IntArrayRef stride, padding, dilation;
  int64_t groups;
  bool transposed = false;
  IntArrayRef output_padding = {};
};

/// Checks everything. For a transposed convolution the input is y and the result x.
ConvGeometry conv_geometry(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const ConvArguments& arguments);

/// That of x, w or y.
TensorSpec conv_spec(const ConvGeometry& geometry, IntArrayRef sizes);

/// From globalContext(); nothing if cuDNN is turned off.
std::optional<EnginePolicy> global_policy();

/// The tensor that the pass computes is laid out as conv_spec() says; the others have any strides.
/// Without a policy, or where cuDNN has no engine, the native kernels run.
void run_convolution(const ConvGeometry& geometry, ConvPass pass,
                     const std::optional<EnginePolicy>& policy, ConvTensors tensors);

/// Whether the native forward kernel for a GPU is one that beats cuDNN.
bool suits_tiled_depthwise(const ConvGeometry& geometry);

/// The same by unfolding and matrix products. Adds the bias, but no residual and no activation.
void run_native_convolution(const ConvGeometry& geometry, ConvPass pass,
                            const ConvTensors& tensors);

}  // namespace tenon::native
