// Convolutions and matrix products of float32 and bfloat16. Each returns false, having written
// nothing that matters, unless oneDNN has a fast implementation.
#pragma once

#include "core/problems/conv_geometry.h"
#include "core/problems/gemm.h"

namespace tenon::onednn {

/// Without them, oneDNN emulates bfloat16 and converts it one element at a time, which is a hundred
/// times slower than Tenon's casts. The caller should then pass float32.
bool has_bfloat16_instructions();

/// The tensors are dense in the geometry's format. Only the forward pass has an epilogue.
bool run_convolution(const ConvGeometry& geometry, ConvPass pass, const ConvTensors& tensors);

/// It has no addend, and with a bias its alpha is 1.
bool run_gemm(const Gemm& gemm);

/// "2.6.3", of the loaded library.
std::string loaded_version();

}  // namespace tenon::onednn
