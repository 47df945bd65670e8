// The fused kernels for the forward pass of attention.
#pragma once

#include "core/problems/attention.h"

namespace tenon::native {

/// These return false, having written nothing, for a problem that the fused kernel does not take.
bool try_flash_attention_cpu(const Attention& problem);
bool try_flash_attention_cuda(const Attention& problem);

/// This is the first's kernel for few queries. It takes float32 heads that are dense, in multiples
/// of 16.
void attend_few_queries_cpu(const Attention& problem);

}  // namespace tenon::native
