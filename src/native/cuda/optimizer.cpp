// Launches the kernel of optimizer.cu.
#include "native/cuda/optimizer.h"

#include "core/shape.h"
#include "cuda/launch.h"
#include "native/engines/optimizer_kernels.h"

namespace tenon::native {
namespace {

template <int kCapacity>
void launch_updates(const ParameterUpdates& updates, ArrayRef<kernel::UpdatedArrays> arrays) {
  kernel::UpdateLaunch<kCapacity> launch{updates.settings, updates.rate, 0, {}, {}};
  int64_t blocks = 0;
  for (const kernel::UpdatedArrays& each : arrays) {
    launch.first_blocks[launch.count] = static_cast<int>(blocks);
    launch.arrays[launch.count++] = each;
    blocks += ceil_div(each.count, kernel::kUpdateChunk);
  }
  cuda::launch(
      cuda::find_kernel("update_parameters",
                        {updates.dtype, static_cast<int>(updates.rule), updates.states, kCapacity},
                        /*wide_index=*/false),
      {.blocks = blocks, .threads = kernel::kUpdateThreads}, {&launch});
}

}  // namespace

void update_parameters_cuda(const ParameterUpdates& updates) {
  constexpr size_t kFew = 16;  // Small parameters make a launch cheaper.
  const size_t count = updates.arrays.size();
  if (count <= kFew) return launch_updates<kFew>(updates, updates.arrays);
  for (size_t first = 0; first < count; first += kernel::kMostUpdates)
    launch_updates<kernel::kMostUpdates>(
        updates,
        updates.arrays.slice(first, std::min<size_t>(kernel::kMostUpdates, count - first)));
}

}  // namespace tenon::native
