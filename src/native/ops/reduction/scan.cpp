// Cumulative operators.
#include "native/engines/scan.h"

#include "native/declarations.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {

TensorSpec running_total_meta(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  wrap_dim(dim, self.dim());
  return {self.sizes(), sum_dtype(self, dtype)};
}

void cumsum_kernel(const Tensor& self, int64_t dim, std::optional<ScalarType>, const Tensor& out) {
  scan(kernel::kScanSum, self, dim, {out});
}

void cumprod_kernel(const Tensor& self, int64_t dim, std::optional<ScalarType>, const Tensor& out) {
  scan(kernel::kScanProduct, self, dim, {out});
}

TensorSpec logcumsumexp_meta(const Tensor& self, int64_t dim) {
  return running_total_meta(self, dim, nullopt);
}

void logcumsumexp_kernel(const Tensor& self, int64_t dim, const Tensor& out) {
  scan(kernel::kScanLogSumExp, self, dim, {out});
}

std::array<TensorSpec, 2> running_extreme_meta(const Tensor& self, int64_t dim) {
  return {running_total_meta(self, dim, self.scalar_type()), running_total_meta(self, dim, kLong)};
}

void cummax_kernel(const Tensor& self, int64_t dim, const Tensor& values, const Tensor& indices) {
  scan(kernel::kScanMax, self, dim, {values, indices});
}

void cummin_kernel(const Tensor& self, int64_t dim, const Tensor& values, const Tensor& indices) {
  scan(kernel::kScanMin, self, dim, {values, indices});
}

}  // namespace tenon::native
