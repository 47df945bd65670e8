// Launches the grouped product in grouped_gemm.cu.
#include "native/cuda/grouped_gemm.h"

#include "core/backend.h"
#include "cuda/launch.h"
#include "native/engines/assertions.h"
#include "native/engines/blas.h"
#include "native/engines/each.h"

namespace tenon::native {

bool try_grouped_gemm_cuda(const Tensor& a, const Tensor& b, const Tensor& ends,
                           const Tensor& out) {
  Each each(out);
  const Tensor by_column = b.transpose(1, 2), offsets = ends.contiguous();
  if (cuda::properties().architecture != 90 || !is_16_bit_float(a.scalar_type()) || b.numel() == 0)
    return false;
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
  // Each group can end within a tile.
  const int64_t most_tiles =
      std::min(out.size(0), out.size(0) / kernel::kGroupTileRows + b.size(0) + 1);
  note_backend(Backend::kNative);
  cuda::launch(cuda::find_kernel("multiply_groups", {a.scalar_type()}, each.needs_wide_index()),
               {.blocks = most_tiles * column_tiles,
                .threads = kernel::kGroupThreads,
                .shared_bytes = kernel::kGroupSharedBytes},
               {&problem});
  return true;
}

}  // namespace tenon::native
