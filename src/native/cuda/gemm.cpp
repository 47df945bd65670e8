// Matrix products on a GPU.
#include "cuda/blas.h"
#include "native/engines/backends.h"

namespace tenon::native {

bool try_gemm_cuda(const Gemm& gemm) { return cuda::try_gemm(gemm); }

}  // namespace tenon::native
