// float32 and float64 matrix products through BLAS. The caller applies any bias and activation.
#include <cblas.h>

#include <algorithm>

#include "core/backend.h"
#include "core/check.h"
#include "core/parallel.h"
#include "native/engines/blas.h"

namespace tenon::native {
namespace {

template <class T, class Function>
void multiply(Function function, const Gemm& gemm, int64_t index) {
  const auto data = [&](const Matrix& matrix) {
    return static_cast<T*>(matrix.data) + index * matrix.batch_stride;
  };
  const auto order = [](const Matrix& matrix) {
    return matrix.transposed ? CblasTrans : CblasNoTrans;
  };
  function(CblasRowMajor, order(gemm.a), order(gemm.b), gemm.m, gemm.n, gemm.k, gemm.alpha,
           data(gemm.a), gemm.a.leading, data(gemm.b), gemm.b.leading, gemm.beta, data(gemm.d),
           gemm.d.leading);
}

}  // namespace

void gemm_cpu(const Gemm& gemm) {
  const int64_t largest =
      std::max({gemm.m, gemm.n, gemm.k, gemm.a.leading, gemm.b.leading, gemm.d.leading});
  TENON_CHECK(largest <= INT32_MAX, "expected matrix sizes and strides below 2^31 for BLAS, got {}",
              largest);
  note_backend(Backend::kBlas);
  const ThreadLimit limit;
  // Many products are shared among threads whole. BLAS splits each of a few itself.
  const int64_t grain = gemm.batch < 8 ? gemm.batch : grain_for(gemm.m * gemm.n * gemm.k / 8 + 256);
  parallel_for(gemm.batch, grain, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      if (gemm.dtype == kFloat) {
        multiply<float>(cblas_sgemm, gemm, index);
      } else {
        TENON_ASSERT(gemm.dtype == kDouble);
        multiply<double>(cblas_dgemm, gemm, index);
      }
    }
  });
}

}  // namespace tenon::native
