// Attention from matrix products, for every device and dtype.
#pragma once

#include "core/attention.h"

namespace tenon::native {

void attend_in_tiles(const Attention& problem);
void attend_in_tiles_backward(const Attention& problem, const AttentionGradients& gradients);

}  // namespace tenon::native
