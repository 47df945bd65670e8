// A convolution as every back end sees it.
#pragma once

#include "core/tensor_impl.h"

namespace tenon {

struct PackedWeight;

/// Always that of a plain convolution y = x * w. A transposed one is its kBackwardData pass.
struct ConvGeometry {
  Shape x;  ///< [N, C, spatial...]
  Shape w;  ///< [K, C / groups, spatial...]
  Shape y;  ///< [N, K, spatial...]
  Shape stride, padding, dilation;
  int64_t groups = 1;
  ScalarType dtype = kFloat;
  bool channels_last = false;

  /// The packed strides of x, w or y in the one format that all three share.
  Shape strides_of(IntArrayRef sizes) const {
    return channels_last ? dense_strides(sizes, channels_last_order(sizes.size()))
                         : dense_strides(sizes);
  }
};

/// Which of the three tensors is computed from the other two: y, x or w.
enum class ConvPass { kForward, kBackwardData, kBackwardWeight };

/// How cuDNN's engine is chosen.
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

/// The forward pass gives y = relu(x * w + alpha * residual + bias), each part being optional.
struct ConvTensors {
  Tensor x, w, y;
  Tensor bias = {};
  Tensor residual = {};
  double alpha = 1;
  bool relu = false;
  PackedWeight* packed = nullptr;  ///< Of w, if that is constant.
};

}  // namespace tenon
