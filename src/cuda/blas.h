// Matrix products through cuBLASLt, with a cache of plans.
#pragma once

#include "core/gemm.h"

namespace tenon::cuda {

/// Queues the product on the current stream.
void run_gemm(const Gemm& gemm);

}  // namespace tenon::cuda
