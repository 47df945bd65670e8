// Matrix products through cuBLASLt, with a cache of plans.
#pragma once

#include "core/problems/gemm.h"

namespace tenon::cuda {

/// Queues the product on the current stream. Returns false, having written nothing, if cuBLASLt has
/// no algorithm for it on this GPU.
bool try_gemm(const Gemm& gemm);

}  // namespace tenon::cuda
