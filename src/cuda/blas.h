// Matrix products through cuBLASLt, with a cache of plans.
#pragma once

#include <library_types.h>

#include "core/problems/gemm.h"

namespace tenon::cuda {

/// Returns the name that NVIDIA's libraries have for a dtype of a product.
cudaDataType data_type(ScalarType dtype);

/// Queues the product on the current stream. Returns false, having written nothing, if cuBLASLt has
/// no algorithm for it on this GPU.
bool try_gemm(const Gemm& gemm);

}  // namespace tenon::cuda
