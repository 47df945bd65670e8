// The entry points of native/onednn. A build without oneDNN has stubs for them.
#pragma once

#include "core/problems/conv_geometry.h"
#include "core/problems/gemm.h"
#include "core/problems/integer_layer.h"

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

/// Whether oneDNN is built in and enabled, and the CPU has instructions whose sums of bytes do not
/// saturate. The next function may be called only then.
bool onednn_takes_integers();

/// The layer has no row factors. A linear layer's weight may be dense by rows or by columns.
bool try_onednn_integer_layer(const IntegerLayer& layer);

}  // namespace tenon::native
