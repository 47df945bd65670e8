// Fused attention. Every tensor has aligned rows, and the mask is additive with its broadcast
// dimensions of size 1. These return false if cuDNN has no engine.
#pragma once

#include "core/problems/attention.h"
#include "cudnn/graph.h"

namespace tenon::cudnn {

/// The backward graph if there are gradients. Reads only the tensors' geometry.
void describe_attention(Graph& graph, const Attention& problem,
                        const AttentionGradients* gradients);

bool run_attention(const Attention& problem, const AttentionGradients* gradients);

}  // namespace tenon::cudnn
