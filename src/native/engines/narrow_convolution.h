// The GPU's kernel for convolutions whose groups have few input channels, as a network's first has.
#pragma once

#include "core/problems/conv_geometry.h"

namespace tenon::native {

/// Runs the forward pass with its bias and an activation that kernels have, but no residual.
/// Returns false, having written nothing, for a problem that the kernel does not take.
bool try_narrow_convolution_cuda(const ConvGeometry& g, const ConvTensors& t);

}  // namespace tenon::native
