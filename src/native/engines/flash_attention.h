// The fused kernels for the forward pass of attention.
#pragma once

#include "core/problems/attention.h"

namespace tenon::native {

/// These return false, having written nothing, for a problem that the fused kernel does not take.
bool try_flash_attention_cpu(const Attention& problem);
bool try_flash_attention_cuda(const Attention& problem);

}  // namespace tenon::native
