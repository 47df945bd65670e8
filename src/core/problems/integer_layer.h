// A linear layer or a convolution whose input and weight are both 8-bit integers.
#pragma once

#include "core/problems/conv_geometry.h"
#include "core/problems/quantized_weight.h"

namespace tenon {

/// Describes out = activation(sums * row_factors * factors + shifts + addend_factor * addend),
/// where the sums are the exact input * weight^T. Every tensor is dense, and images are
/// channels-last.
struct IntegerLayer {
  Tensor out;
  Tensor input;   ///< It is int8, or on the CPU uint8. A convolution takes either on both devices.
  Tensor weight;  ///< It is int8 of [channels, depth], with a window's channels together.
  Tensor factors =
      {};  ///< It has a float32 for each channel. Without it, `out` receives the int32 sums.
  Tensor row_factors = {}, shifts = {}, addend = {};  ///< Each is optional.
  double addend_factor = 1;
  Activation activation = Activation::kNone;
  std::optional<AffineQuantization> quantization =
      std::nullopt;  ///< It applies if `out` holds integers.
  /// It is null for a linear layer. On a GPU, a convolution has two dimensions and no groups, and
  /// its sums are those of a uint8 input less 128.
  const ConvGeometry* geometry = nullptr;
  int64_t padding_value = 0;
  PackedWeight* packed = nullptr;
  /// Unless this is 0, it stands for this layer at every call, so a back end may build the factors
  /// in. They are then not 0, and there are shifts.
  int64_t identity = 0;
};

}  // namespace tenon
