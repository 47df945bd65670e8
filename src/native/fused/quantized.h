// What the program library needs for quantised models.
#pragma once

#include "native/fused/kernel.h"

namespace tenon::detail::fused {

/// Rounds a floating matrix to int8 or float8_e4m3fn, with a scale for each row.
TENON_API QuantizedWeight quantized_by_rows(const Tensor& matrix, ScalarType dtype);
/// Rounds it to 4 bits, with a scale and an offset for each group.
TENON_API QuantizedWeight quantized_by_groups(const Tensor& matrix, int64_t group_size);

/// Packs a uint8 matrix of values from 0 to 15.
TENON_API Tensor packed_in_nibbles(const Tensor& values);
/// Repacks a weight that has one of ATen's 4-bit layouts.
TENON_API QuantizedWeight in_nibbles(const QuantizedWeight& weight);

/// Returns grouped scales in the dtype and the layout that a device's kernels read beside
/// activations of `dtype`.
TENON_API Tensor scales_for(const QuantizedWeight& weight, Device device, ScalarType dtype);

/// Returns the matrix that a weight stands for, or with `indices` those of its rows.
TENON_API Tensor dequantized(const QuantizedWeight& weight, ScalarType dtype, Device device,
                             const Tensor& indices = {});

TENON_API Tensor quantized_linear(const Tensor& input,
                                  std::shared_ptr<const QuantizedWeight> weight,
                                  const Tensor& bias);

/// Whether integer_layer() is faster there than a layer in floating point.
TENON_API bool has_integer_products(Device device);

struct IntegerSettings {
  std::shared_ptr<const QuantizedWeight> weight;  ///< It is int8, with a scale for each row.
  ScalarType input_dtype;
  /// Without this, the input's scale and zero point are the kernel's last two inputs.
  std::optional<AffineQuantization> input;
  Tensor bias;
  Shape weight_sizes = {};  ///< Only a convolution has these two.
  std::optional<ConvolutionSettings> convolution = std::nullopt;
  bool flattens = false;  ///< The result of a linear layer is a matrix, whatever the input's rank.
  std::optional<AffineQuantization> addend = std::nullopt, result = std::nullopt;
  Activation activation = Activation::kNone;
};

/// Runs a linear layer or a 2-d convolution on quantised activations, without dequantising them.
/// The inputs are those activations, an addend, sizes as for gemm(), a scale and a zero point. All
/// but the first may be None.
TENON_API KernelPtr integer_layer(IntegerSettings settings);

}  // namespace tenon::detail::fused
