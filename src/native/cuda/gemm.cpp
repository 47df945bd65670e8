// Matrix products on a GPU.
#include "cuda/blas.h"
#include "native/backends.h"

namespace tenon::native {

void gemm_cuda(const Gemm& gemm) { cuda::run_gemm(gemm); }

}  // namespace tenon::native
