// Fused attention. Every tensor must have aligned rows. The mask must be additive, and must have
// size 1 in the dimensions that it is broadcast over.
#pragma once

#include "core/problems/attention.h"
#include "cudnn/graph.h"

namespace tenon::cudnn {

/// Builds the forward graph, or the backward graph if `gradients` is not null. It reads only the
/// tensors' sizes and strides.
void describe_attention(Graph& graph, const Attention& problem,
                        const AttentionGradients* gradients);

/// Runs that graph. Returns false if cuDNN has no engine for it.
bool run_attention(const Attention& problem, const AttentionGradients* gradients);

}  // namespace tenon::cudnn
