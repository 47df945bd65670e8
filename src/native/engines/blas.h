// GEMMs through CBLAS and cuBLASLt. Operators reach them through gemm_routing.h.
#pragma once

#include <tenon/tensor.h>

#include "core/problems/gemm.h"

namespace tenon::native {

/// Takes float32 and float64, and has no epilogue.
void gemm_cpu(const Gemm& gemm);

/// Returns false, having written nothing, if cuBLASLt has no algorithm for the product.
bool try_gemm_cuda(const Gemm& gemm);

/// Whether the next function has a kernel for aligned operands like these on the current device.
bool grouped_gemm_cuda_takes(ScalarType dtype, int64_t rows);

/// Multiplies the rows of `a` up to each of `ends` by that group's matrix of `b`, and zeroes the
/// rest of `out`, which is not empty. It does not wait for the GPU. Returns false, having written
/// nothing, if its kernel lacks the case.
bool try_grouped_gemm_cuda(const Tensor& a, const Tensor& b, const Tensor& ends, const Tensor& out);

}  // namespace tenon::native
