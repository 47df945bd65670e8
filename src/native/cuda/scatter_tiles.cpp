// Launches the privatised scatter in scatter_tiles.cu.
#include "native/cuda/scatter_tiles.h"

#include "cuda/launch.h"
#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"

namespace tenon::native {

bool try_scatter_in_tiles_cuda(const Tensor& values, const Tensor& index,
                               const kernel::Indices& indices, Combine combine, const Tensor& out) {
  constexpr int64_t kTileBytes = 48 << 10;
  if (!values.is_contiguous() || !index.is_contiguous() || !out.is_contiguous()) return false;
  const ScalarType dtype =
      combine == kernel::kAssign ? bits_dtype(out.scalar_type()) : out.scalar_type();
  const auto itemsize =
      static_cast<int64_t>(elementSize(combine == kernel::kAssign ? dtype : compute_dtype(dtype)));
  const int64_t size = out.size(-1), length = values.size(-1), rows = out.numel() / size;
  const int64_t parts = ceil_div(size * itemsize, kTileBytes);
  // Each part reads all its row's indices, which must not cost much more than writing the row.
  if (parts * length > 3 * size) return false;
  const int64_t columns = ceil_div(size, parts),
                tile_rows = std::max<int64_t>(kTileBytes / 4 / (size * itemsize), 1);
  const kernel::ScatterTiles problem{.values = device_address(values),
                                     .out = device_address(out),
                                     .indices = indices,
                                     .rows = rows,
                                     .length = kernel::Divider::by(length),
                                     .parts = kernel::Divider::by(parts),
                                     .tile_rows = static_cast<int>(tile_rows),
                                     .tile_columns = static_cast<int>(columns)};
  cuda::launch(cuda::find_kernel("scatter_tiles", {dtype, int{combine}},
                                 kernel::needs_wide_index(std::max(out.numel(), values.numel()))),
               {.blocks = ceil_div(rows, tile_rows) * parts,
                .threads = kernel::kScatterThreads,
                .shared_bytes = static_cast<int>(
                    round_up(tile_rows * columns * itemsize, kernel::kVectorBytes))},
               {&problem});
  return true;
}

}  // namespace tenon::native
