// What the convolution operators share: their geometry, and running a pass on the best back end.
#pragma once

#include "core/problems/conv_geometry.h"
#include "native/dispatch/tensor_spec.h"
#include "native/portable/window.h"

namespace tenon::native {

struct ConvArguments {
  IntArrayRef stride, padding, dilation;
  int64_t groups;
  bool transposed = false;
  IntArrayRef output_padding = {};
};

/// Checks the tensors and the arguments, and returns the geometry. For a transposed convolution,
/// the input is the geometry's y and the result is its x.
ConvGeometry conv_geometry(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const ConvArguments& arguments);

/// Returns the spec of x, w or y, given its sizes, in the geometry's dtype and memory format.
TensorSpec conv_spec(const ConvGeometry& geometry, IntArrayRef sizes);

/// Returns the policy that globalContext() sets, or nothing if the user has turned cuDNN off.
std::optional<EnginePolicy> global_policy();

/// Runs one pass on the best back end. The tensor that the pass computes must be laid out as
/// conv_spec() says, and the others may have any strides. Without a policy, cuDNN is not used.
void run_convolution(const ConvGeometry& geometry, ConvPass pass,
                     const std::optional<EnginePolicy>& policy, ConvTensors tensors);

kernel::Window window_of(const ConvGeometry& g);

/// Returns `tensor` if it is channels-last and of this dtype, or else an uninitialised one that is.
Tensor staging_for(const Tensor& tensor, ScalarType dtype);
/// Does the same, but with the tensor's elements.
inline Tensor staged(const Tensor& tensor, ScalarType dtype) {
  const Tensor staging = staging_for(tensor, dtype);
  return staging.is_same(tensor) ? tensor : staging.copy_(tensor);
}

/// Whether the tiled depthwise kernels take this convolution on a GPU, where they beat cuDNN.
bool suits_tiled_depthwise(const ConvGeometry& g);

/// Returns false, having written nothing, if no depthwise kernel takes this pass. Only the tiled
/// kernel applies the activation.
bool try_depthwise(const ConvGeometry& g, ConvPass pass, const ConvTensors& t);

/// Runs one pass as im2col and GEMMs, or in a depthwise kernel. The forward pass adds the bias, but
/// the caller applies any residual and activation.
void run_native_convolution(const ConvGeometry& geometry, ConvPass pass,
                            const ConvTensors& tensors);

}  // namespace tenon::native
