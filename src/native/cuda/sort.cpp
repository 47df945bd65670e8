// Launches the passes of the merge sort in sort.cu.
#include "native/cuda/sort.h"

#include <bit>

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/engines/sort.h"

namespace tenon::native {

Tensor sort_items_cuda(const Tensor& items, int64_t count) {
  using kernel::Divider;
  const int64_t rows = items.size(0);
  const int64_t length = items.size(1);
  const int64_t words = items.size(2);
  const bool wide = kernel::needs_wide_index(2 * items.numel());
  const auto tile =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min<int64_t>(length, kernel::kSortTile)));
  kernel::SortProblem problem{.source = device_address(items),
                              .target = nullptr,
                              .rows = rows,
                              .length = length,
                              .run = tile,
                              .keep = count,
                              .per_row = Divider::by(ceil_div(length, tile))};
  cuda::launch(
      cuda::find_kernel("sort_tiles", {words}, wide),
      {ceil_div(rows * problem.per_row.divisor, kernel::kSortTile / tile), kernel::kSortThreads},
      {&problem});
  if (tile >= length) return items;

  Tensor source = items;
  Tensor target = items.new_empty(items.sizes());
  problem.per_row = Divider::by(ceil_div(length, kernel::kMergeStep));
  for (; problem.run < length; problem.run *= 2, std::swap(source, target)) {
    problem.source = device_address(source);
    problem.target = device_address(target);
    cuda::launch(
        cuda::find_kernel("merge_runs", {words}, wide),
        {ceil_div(rows * problem.per_row.divisor, kernel::kSortThreads), kernel::kSortThreads},
        {&problem});
  }
  return source;
}

}  // namespace tenon::native
