// Depthwise convolution of contiguous images on the CPU, where oneDNN would first reorder them.
#pragma once

#include "core/problems/conv_geometry.h"

namespace tenon::native {

/// Whether depthwise_planes_cpu() takes this forward pass.
bool suits_depthwise_planes(const ConvGeometry& geometry);

/// The tensors are contiguous. It adds the bias, but the caller applies any residual and
/// activation.
void depthwise_planes_cpu(const ConvGeometry& geometry, const ConvTensors& tensors);

}  // namespace tenon::native
