// Matrix products on a GPU.
#include "core/backend.h"
#include "cuda/blas.h"
#include "native/engines/blas.h"

namespace tenon::native {

bool try_gemm_cuda(const Gemm& gemm) {
  return note_backend_if(cuda::try_gemm(gemm), Backend::kCublasLt);
}

}  // namespace tenon::native
