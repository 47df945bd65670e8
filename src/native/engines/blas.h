// GEMMs through CBLAS and cuBLASLt. Operators reach them through gemm_routing.h.
#pragma once

#include "core/problems/gemm.h"

namespace tenon::native {

/// Takes float32 and float64, and has no epilogue.
void gemm_cpu(const Gemm& gemm);

/// Returns false, having written nothing, if cuBLASLt has no algorithm for the product.
bool try_gemm_cuda(const Gemm& gemm);

}  // namespace tenon::native
