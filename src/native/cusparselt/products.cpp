// Products with 2:4 sparsity through cuSPARSELt.
#include "Config.h"
#include "core/check.h"
#include "native/engines/cusparselt_wrappers.h"

#if !TENON_CUSPARSELT_ENABLED()

namespace tenon::native {

Tensor cusparselt_compress(const Tensor&) { throw_not_built(OptionalBackend::kCusparseLt); }
void cusparselt_multiply(const SparseProduct&) { throw_not_built(OptionalBackend::kCusparseLt); }
std::pair<std::string, std::string> cusparselt_version_and_path() { return {}; }

}  // namespace tenon::native

#else

#include "core/backend.h"
#include "cuda/runtime.h"
#include "cusparselt/products.h"

namespace tenon::native {
namespace {

void check_gpu(const Tensor& tensor) {
  TENON_CHECK(tensor.is_cuda(), "cuSPARSELt needs CUDA tensors, got one on {}", tensor.device());
  const int architecture = cuda::properties(tensor.device().index()).architecture;
  TENON_CHECK(architecture >= 80, "cuSPARSELt needs a GPU of sm_80 or later, got sm_{}",
              architecture);
}

}  // namespace

Tensor cusparselt_compress(const Tensor& matrix) {
  check_gpu(matrix);
  const DeviceGuard guard(matrix.device());
  return cusparselt::compress(matrix);
}

void cusparselt_multiply(const SparseProduct& product) {
  check_gpu(product.out);
  const DeviceGuard guard(product.out.device());
  note_backend(Backend::kCusparseLt);
  cusparselt::multiply(product);
}

std::pair<std::string, std::string> cusparselt_version_and_path() {
  return cusparselt::version_and_path();
}

}  // namespace tenon::native

#endif
