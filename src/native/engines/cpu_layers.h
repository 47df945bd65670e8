// The CPU's own kernels for a model's float32 layers. Unlike oneDNN, they generate no code for a
// shape, and they add a residual without copying it first.
#pragma once

#include "core/problems/conv_geometry.h"
#include "core/problems/quantized_weight.h"

namespace tenon::native {

/// Whether the CPU has the 256-bit vectors for which these kernels' tiles are sized.
bool has_wide_vectors();

/// These take `a` by rows and `b` by columns, as the input and the weight of a linear layer lie,
/// and keep no packed copy. The first suits a product with a short side, and the second any other.
void multiply_rows_cpu(const Gemm& gemm);
void multiply_panels_cpu(const Gemm& gemm, const QuantizedWeight* weight = nullptr);

/// These read a quantised weight in place of `b`. Its scales must be float32, and dense in the
/// order of its values.
bool suits_quantized_cpu_kernels(const QuantizedWeight& weight);
void multiply_quantized_cpu(const Gemm& gemm, const QuantizedWeight& weight);

/// Whether convolve_directly_cpu() takes a forward pass.
bool suits_direct_convolution(const ConvGeometry& geometry, const ConvTensors& tensors);
/// The tensors are dense and channels-last. It applies the whole epilogue.
void convolve_directly_cpu(const ConvGeometry& geometry, const ConvTensors& tensors);

/// convolve_directly_cpu() tries this first. It returns false, having written nothing, unless the
/// window is 3x3 and the image is large enough to gain.
bool try_winograd_cpu(const ConvGeometry& geometry, const ConvTensors& tensors);

}  // namespace tenon::native
