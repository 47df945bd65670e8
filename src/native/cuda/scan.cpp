// Launches the scan in scan.cu.
#include "native/cuda/scan.h"

#include "core/device_access.h"
#include "cuda/launch.h"
#include "native/engines/scan.h"

namespace tenon::native {

void scan_rows_cuda(kernel::ScanKind kind, const Tensor& input, int64_t length, const Series& out) {
  using kernel::kScanThreads;
  const DeviceGuard guard(input.device());
  const int64_t rows = input.numel() / length, tiles = ceil_div(length, kernel::kScanTile);
  const int team =
      cuda::threads_for(ceil_div(length, kernel::kScanTile / kScanThreads), kScanThreads);
  int64_t nodes = 0;
  for (int64_t level = tiles; level > 0; level >>= kernel::kScanFanBits) nodes += level;
  const Tensor tree =
      tiles > 1 ? input.new_zeros(rows * nodes * kernel::kScanNodeWords, kLong) : Tensor();
  const kernel::ScanRows problem{.input = device_address(input),
                                 .out = device_address(out.values),
                                 .indices = static_cast<int64_t*>(device_address(out.indices)),
                                 .rows = rows,
                                 .length = length,
                                 .team_bits = std::countr_zero<unsigned>(team),
                                 .tiles = kernel::Divider::by(tiles),
                                 .tree = static_cast<uint64_t*>(device_address(tree)),
                                 .nodes = nodes};
  cuda::launch(
      cuda::find_kernel("scan_rows", {int{kind}, input.scalar_type(), out.values.scalar_type()},
                        kernel::needs_wide_index(input.numel())),
      {.blocks = ceil_div(rows, kScanThreads / team) * tiles, .threads = kScanThreads}, {&problem});
}

}  // namespace tenon::native
