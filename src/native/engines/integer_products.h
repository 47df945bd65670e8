// Products of 8-bit integers, on either device.
#pragma once

#include "core/problems/integer_layer.h"
#include "native/engines/expression.h"

namespace tenon::native {

/// Whether the device multiplies bytes faster than floats. The functions below work either way.
bool has_integer_products(Device device);

/// Fills a contiguous int32 matrix with input * weight^T. The input may be int8 or uint8.
void multiply_integers_into(const Tensor& out, const Tensor& input, const Tensor& weight,
                            PackedWeight* packed = nullptr);

void run_integer_layer(const IntegerLayer& layer);

Term quantized(Term value, const AffineQuantization& quantization);

}  // namespace tenon::native
