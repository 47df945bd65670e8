// Launches the grouped product in grouped_gemm.cu, or for few rows that in grouped_dots.h.
#include "native/cuda/grouped_gemm.h"

#include "core/backend.h"
#include "cuda/launch.h"
#include "native/engines/assertions.h"
#include "native/engines/blas.h"
#include "native/engines/each.h"
#include "native/portable/grouped_dots.h"

namespace tenon::native {

namespace {

bool has_tiles(ScalarType dtype) {
  return cuda::properties().architecture == 90 && is_16_bit_float(dtype);
}

}  // namespace

bool grouped_gemm_cuda_takes(ScalarType dtype, int64_t rows) {
  return has_tiles(dtype) || rows <= 64;
}

bool try_grouped_gemm_cuda(const Tensor& a, const Tensor& b, const Tensor& ends,
                           const Tensor& out) {
  Each each(out);
  const Tensor by_column = b.transpose(1, 2), offsets = ends.contiguous();
  if (!grouped_gemm_cuda_takes(a.scalar_type(), a.size(0)) || b.numel() == 0) return false;
  if (!has_aligned_rows(a) || !has_aligned_rows(by_column) || !has_aligned_rows(out)) return false;
  const int64_t column_tiles = ceil_div(out.size(1), kernel::kGroupTileColumns);
  const kernel::GroupedGemm problem{
      .a = each.view<2>(a),
      .b = each.view<3>(by_column),
      .out = each.view<2>(out),
      .ends = {.data = each.address(offsets),
               .size = 0,
               .stride = 0,
               .is_int32 = offsets.scalar_type() == kInt,
               .wraps = false,
               .faults = fault_reporter(out.device(), "_grouped_mm",
                                        "expected offs that rise from 0 to at most {}, got {}")},
      .column_tiles = kernel::Divider::by(column_tiles)};
  note_backend(Backend::kNative);
  // Dot products read a matrix once for each of its rows, but tiles of so few would leave the GPU
  // idle.
  if (!has_tiles(a.scalar_type()) || a.size(0) <= std::min<int64_t>(b.size(0), 16)) {
    each.run_on_gpu(kernel::GroupedDots{problem.a, problem.b, problem.out, problem.ends},
                    {out.size(0), out.size(1), each.lanes()},
                    {.width = static_cast<int>(kernel::kVectorBytes / a.element_size())});
    return true;
  }
  // Each group can end within a tile.
  const int64_t most_tiles =
      std::min(out.size(0), out.size(0) / kernel::kGroupTileRows + b.size(0) + 1);
  cuda::launch(cuda::find_kernel("multiply_groups", {a.scalar_type()}, each.needs_wide_index()),
               {.blocks = most_tiles * column_tiles,
                .threads = kernel::kGroupThreads,
                .shared_bytes = kernel::kGroupSharedBytes},
               {&problem});
  return true;
}

}  // namespace tenon::native
