// Attention from matrix products, for every device and dtype.
#pragma once

#include "core/problems/attention.h"

namespace tenon::native {

void attend_in_tiles(const Attention& problem);
void attend_in_tiles_backward(const Attention& problem, const AttentionGradients& gradients);

/// cuDNN compiles for each shape, which only a large problem repays.
bool repays_cudnn(const Tensor& query, const Tensor& key);

}  // namespace tenon::native
