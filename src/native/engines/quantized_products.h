// Linear layers whose weights are quantised, on either device.
#pragma once

#include "core/problems/quantized_weight.h"
#include "native/engines/gemm_routing.h"

namespace tenon::native {

/// out = activation(input * weight^T + bias + addend), for matrices of one floating dtype. `out` is
/// contiguous and not empty. Only those three of the options apply.
void multiply_quantized_into(const Tensor& out, const Tensor& input, const QuantizedWeight& weight,
                             const ProductOptions& options = {});

/// Holds a float8 matrix, and float32 scales: one in all, or one for each row.
struct ScaledMatrix {
  Tensor values, scales;
};

/// Does the same for two float8 matrices.
void multiply_float8_into(const Tensor& out, const ScaledMatrix& input, const ScaledMatrix& weight,
                          bool fast_accumulation, const ProductOptions& options);

}  // namespace tenon::native
