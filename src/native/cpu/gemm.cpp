// float32 and float64 matrix products through BLAS. The caller applies any bias and activation.
#include <cblas.h>

#include <algorithm>

#include "core/backend.h"
#include "core/check.h"
#include "core/parallel.h"
#include "native/engines/blas.h"

namespace tenon::native {
namespace {

// BLAS's matrix-vector product reads the matrix once, where its GEMM would pack it first.
void multiply_by_vector(const Gemm& gemm, int64_t index) {
  const bool is_left = gemm.m == 1;  // The vector is the first factor.
  const Matrix &matrix = is_left ? gemm.b : gemm.a, &vector = is_left ? gemm.a : gemm.b;
  const auto data = [&](const Matrix& operand) {
    return static_cast<float*>(operand.data) + index * operand.batch_stride;
  };
  const int64_t results = is_left ? gemm.n : gemm.m;
  // The matrix is stored as [results, k] if its sums run along its rows, and otherwise as [k,
  // results].
  const bool sums_rows = matrix.transposed == is_left;
  cblas_sgemv(CblasRowMajor, sums_rows ? CblasNoTrans : CblasTrans, sums_rows ? results : gemm.k,
              sums_rows ? gemm.k : results, gemm.alpha, data(matrix), matrix.leading, data(vector),
              vector.transposed == is_left ? vector.leading : 1, gemm.beta, data(gemm.d),
              is_left ? 1 : gemm.d.leading);
}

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
      if (gemm.dtype == kFloat && std::min(gemm.m, gemm.n) == 1) {
        multiply_by_vector(gemm, index);
      } else if (gemm.dtype == kFloat) {
        multiply<float>(cblas_sgemm, gemm, index);
      } else {
        TENON_ASSERT(gemm.dtype == kDouble);
        multiply<double>(cblas_dgemm, gemm, index);
      }
    }
  });
}

}  // namespace tenon::native
