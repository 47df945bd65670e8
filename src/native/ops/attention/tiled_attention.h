// Attention that is built from GEMMs and softmax, for every device and dtype.
#pragma once

#include "core/problems/attention.h"

namespace tenon::native {

/// Fills `problem.out`, and `problem.logsumexp` if it is defined.
void attend_in_tiles(const Attention& problem);

/// Fills the gradients. It recomputes each tile's attention weights from `problem.logsumexp`.
void attend_in_tiles_backward(const Attention& problem, const AttentionGradients& gradients);

}  // namespace tenon::native
