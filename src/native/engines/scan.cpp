#include "native/engines/scan.h"

#include "native/dispatch/tensor_spec.h"
#include "native/engines/each.h"

namespace tenon::native {
namespace {

constexpr int64_t kChunk = 16;
// This many independent scans fill a GPU with one thread each, so they need no chunks.
constexpr int64_t kEnoughColumns = 1 << 16;

// Across rows, a GPU totals short chunks, scans the totals, and then scans each chunk from its
// carry.
void scan_columns(kernel::ScanKind kind, const Series& input, const Series& out,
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
    scan_columns(kind, carries, carries, space);
  }
  work.out = describe(out);
  each.run(work, space, kind, {.cost = 2 * chunk});
}

}  // namespace

void scan(kernel::ScanKind kind, const Tensor& input, int64_t dim, const Series& out) {
  const std::array<int64_t, 3> sizes = around_dim(input, dim);
  if (input.is_cuda() && sizes[2] == 1)
    return scan_rows_cuda(kind, input.contiguous(), sizes[1], out);
  scan_columns(kind, {input.to(out.values.scalar_type()).contiguous()}, out, sizes);
}

}  // namespace tenon::native
