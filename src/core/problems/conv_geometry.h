// A convolution as every back end sees it.
#pragma once

#include "core/problems/gemm.h"
#include "core/tensor_impl.h"

namespace tenon {

/// Describes a plain convolution y = x * w. A transposed convolution is described as the
/// kBackwardData pass of a plain one.
struct ConvGeometry {
  Shape x;  ///< It is [N, C, spatial...].
  Shape w;  ///< It is [K, C / groups, spatial...].
  Shape y;  ///< It is [N, K, spatial...].
  Shape stride, padding, dilation;
  int64_t groups = 1;
  ScalarType dtype = kFloat;
  bool channels_last = false;

  /// Returns the dense strides of x, w or y in the memory format that all three share.
  Shape strides_of(IntArrayRef sizes) const {
    return channels_last ? dense_strides(sizes, channels_last_order(sizes.size()))
                         : dense_strides(sizes);
  }
};

/// Says which of the three tensors is computed from the other two: y, x or w.
enum class ConvPass { kForward, kBackwardData, kBackwardWeight };

/// Says how cuDNN's engine is chosen.
struct EnginePolicy {
  bool benchmark = false;
  bool deterministic = false;
  bool allow_tf32 = true;
};

struct ConvProblem {
  const ConvGeometry& geometry;
  ConvPass pass;
  EnginePolicy policy;
};

/// The forward pass gives y = activation(x * w + alpha * residual + bias). The residual and the
/// bias are optional.
struct ConvTensors {
  Tensor x, w, y;
  Tensor bias = {};
  Tensor residual = {};
  double alpha = 1;
  Activation activation = Activation::kNone;
  PackedWeight* packed = nullptr;  ///< If w is constant, a back end may keep its packed form here.
};

}  // namespace tenon
