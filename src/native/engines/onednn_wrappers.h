// The entry points of native/onednn. A build without oneDNN has stubs for them.
#pragma once

#include "core/problems/conv_geometry.h"
#include "core/problems/gemm.h"

namespace tenon::native {

/// Whether oneDNN is built in, is enabled, and supports this dtype. The functions below may be
/// called only then. They return false if oneDNN has no fast implementation, and the result's
/// elements are then unspecified.
bool onednn_takes(ScalarType dtype);

/// The tensors must be dense in the geometry's format.
bool try_onednn_convolution(const ConvGeometry& geometry, ConvPass pass,
                            const ConvTensors& tensors);

/// This GEMM takes no addend, so the caller copies one into the result first.
bool try_onednn_gemm(const Gemm& gemm);

}  // namespace tenon::native
