// Cumulative operators.
#include "native/engines/scan.h"

#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/complex_views.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {
namespace {

using Combine = Tensor& (*)(const Tensor& out, const Tensor& earlier, const Tensor& later);

// Scans in place with pointwise steps: neighbours are joined, the joined pairs are scanned, and the
// other elements follow from those. That is twice the work of a loop, in 2 log2(n) steps.
void scan_by_pairs(const Tensor& values, int64_t dim, Combine combine) {
  const int64_t length = with_a_dim(values).size(dim);
  if (length < 2) return;
  const Tensor odd = values.slice(dim, 1, length, 2), even = values.slice(dim, 2, length, 2);
  combine(odd, values.slice(dim, 0, length - 1, 2), odd);
  scan_by_pairs(odd, dim, combine);
  combine(even, odd.narrow(dim, 0, even.size(dim)), even);
}

}  // namespace

TensorSpec running_total_meta(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  wrap_dim(dim, self.dim());
  return {self.sizes(), sum_dtype(self, dtype)};
}

void cumsum_kernel(const Tensor& self, int64_t dim, std::optional<ScalarType>, const Tensor& out) {
  if (out.is_complex())
    return scan(kernel::kScanSum, pairs_of(with_a_dim(resolved(self.to(out.scalar_type())))),
                wrap_dim(dim, self.dim()), {pairs_of(with_a_dim(out))});
  scan(kernel::kScanSum, self, dim, {out});
}

void cumprod_kernel(const Tensor& self, int64_t dim, std::optional<ScalarType>, const Tensor& out) {
  if (out.is_complex()) return scan_by_pairs(out.copy_(self), dim, tenon::mul_out);
  scan(kernel::kScanProduct, self, dim, {out});
}

TensorSpec logcumsumexp_meta(const Tensor& self, int64_t dim) {
  return running_total_meta(self, dim, nullopt);
}

void logcumsumexp_kernel(const Tensor& self, int64_t dim, const Tensor& out) {
  if (out.is_complex()) return scan_by_pairs(out.copy_(self), dim, tenon::logaddexp_out);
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
