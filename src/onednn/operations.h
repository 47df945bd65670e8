// Convolutions and GEMMs of float32, bfloat16 and bytes. Each function returns false if oneDNN has
// no fast implementation, and the caller must then compute the whole result itself.
#pragma once

#include "core/problems/conv_geometry.h"
#include "core/problems/gemm.h"
#include "core/problems/integer_layer.h"

namespace tenon::onednn {

/// Whether the CPU has bfloat16 instructions. Without them, oneDNN converts one element at a time,
/// which is a hundred times slower than Tenon's casts, so the caller should pass float32.
bool has_bfloat16_instructions();

/// The tensors are dense in the geometry's format. Only the forward pass has an epilogue.
bool run_convolution(const ConvGeometry& geometry, ConvPass pass, const ConvTensors& tensors);

/// This GEMM takes no addend, so the caller must add one itself. If there is a bias, alpha must be
/// 1.
bool run_gemm(const Gemm& gemm);

/// Whether the CPU has the VNNI instructions. Without them, oneDNN's sums of bytes saturate.
bool has_vnni();

/// The layer has no row factors and pads with 0. Its result already holds any addend.
bool run_integer_layer(const IntegerLayer& layer);

/// Returns the loaded library's version, such as "2.6.3".
std::string loaded_version();

}  // namespace tenon::onednn
