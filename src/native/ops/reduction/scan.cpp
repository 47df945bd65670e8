// Cumulative operators. A GPU totals short chunks, scans the totals, and then scans each chunk from
// its carry. The order is fixed, so the bits are the same on every run.
#include "native/portable/scan.h"

#include "native/declarations.h"
#include "native/engines/cpu_scan.h"
#include "native/engines/each.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {
namespace {

constexpr int64_t kChunk = 16;
// This many independent scans fill a GPU with one thread each, so they need no chunks.
constexpr int64_t kEnoughColumns = 1 << 16;

struct Series {
  Tensor values;
  Tensor indices = {};  // Only cummax and cummin have these.
};

void scan(kernel::ScanKind kind, const Series& input, const Series& out,
          std::array<int64_t, 3> sizes) {
  const auto [outer, length, inner] = sizes;
  const bool is_total = kind == kernel::kScanSum || kind == kernel::kScanProduct;
  if (is_total && input.values.is_cpu() &&
      try_running_total_cpu(input.values, kind == kernel::kScanProduct, sizes, out.values))
    return;
  const bool whole = input.values.is_cpu() || (inner >= 32 && outer * inner >= kEnoughColumns);
  const int64_t chunk = whole ? length : kChunk;
  const std::array<int64_t, 3> space = {outer, ceil_div(length, chunk), inner};
  Each each(input.values);
  const auto describe = [&](const Series& series) {
    return kernel::Scan::Series{each.address(series.values), each.address(series.indices)};
  };
  kernel::Scan work{describe(input), {}, {}, length, inner, chunk, space[1]};
  Series carries;
  if (space[1] > 1) {
    carries.values = input.values.new_empty(space, compute_dtype(input.values.scalar_type()));
    if (out.indices.defined()) carries.indices = out.indices.new_empty(space);
    work.carries = describe(carries);
    each.run(work, space, kind);
    scan(kind, carries, carries, space);
  }
  work.out = describe(out);
  each.run(work, space, kind, {.cost = 2 * chunk});
}

void scan(kernel::ScanKind kind, const Tensor& self, int64_t dim, const Series& out) {
  scan(kind, {self.to(out.values.scalar_type()).contiguous()}, out, around_dim(self, dim));
}

}  // namespace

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
