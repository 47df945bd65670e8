// A merge sort of rows of items. A bitonic network sorts tiles in shared memory, and then each pass
// merges pairs of sorted runs.
#include "native/cuda/sort.h"

namespace tenon::kernel {

/// A block holds kSortTile / problem.run runs, each padded with the largest item.
template <int kWords>
__global__ void __launch_bounds__(kSortThreads)
    sort_tiles(const __grid_constant__ SortProblem problem) {
  await_earlier_kernels();
  __shared__ Item<kWords> tile[kSortTile];
  const auto run = static_cast<int>(problem.run);
  const auto length = static_cast<index_t>(problem.length);
  const auto source_of = [&](int slot) -> Item<kWords>* {
    index_t row = static_cast<index_t>(blockIdx.x) * (kSortTile / run) + slot / run;
    const index_t column = problem.per_row.split(row) * run + slot % run;
    return row < problem.rows && column < length
               ? static_cast<Item<kWords>*>(problem.source) + row * length + column
               : nullptr;
  };
  for (int slot = threadIdx.x; slot < kSortTile; slot += kSortThreads) {
    const Item<kWords>* source = source_of(slot);
    tile[slot] = source != nullptr ? *source : filled<kWords>(highest<int64_t>());
  }
  for (int size = 2; size <= run; size *= 2) {
    for (int gap = size / 2; gap > 0; gap /= 2) {
      __syncthreads();
      for (int pair = threadIdx.x; pair < kSortTile / 2; pair += kSortThreads) {
        // A stage's first step compares mirror images, so that every comparison is ascending.
        const int low = 2 * pair - (pair & (gap - 1));
        const int high = gap == size / 2 ? low ^ (size - 1) : low + gap;
        const Item<kWords> a = tile[low];
        const Item<kWords> b = tile[high];
        if (precedes(b, a)) {
          tile[low] = b;
          tile[high] = a;
        }
      }
    }
  }
  __syncthreads();
  for (int slot = threadIdx.x; slot < kSortTile; slot += kSortThreads) {
    if (Item<kWords>* source = source_of(slot)) *source = tile[slot];
  }
}

/// Uses the merge path method: a binary search finds where a thread's kMergeStep results start in
/// the two runs, and the thread then merges them serially.
template <int kWords>
__global__ void __launch_bounds__(kSortThreads)
    merge_runs(const __grid_constant__ SortProblem problem) {
  await_earlier_kernels();
  index_t row = static_cast<index_t>(blockIdx.x) * kSortThreads + threadIdx.x;
  const index_t column = problem.per_row.split(row) * kMergeStep;
  const auto start = static_cast<index_t>(column & ~(2 * problem.run - 1));
  const auto useful = [&](int64_t count) {
    return static_cast<index_t>(clamped<int64_t>(count, 0, least(problem.run, problem.keep)));
  };
  const index_t a_count = useful(problem.length - start);
  const index_t b_count = useful(problem.length - start - problem.run);
  const index_t first = column - start;
  const index_t end =
      least(first + kMergeStep, least(a_count + b_count, static_cast<index_t>(problem.keep)));
  if (row >= problem.rows || first >= end) return;

  const index_t base = row * static_cast<index_t>(problem.length) + start;
  const Item<kWords>* a = static_cast<const Item<kWords>*>(problem.source) + base;
  const Item<kWords>* b = a + problem.run;
  index_t i = most<index_t>(first - b_count, 0);
  for (index_t high = least(first, a_count); i < high;) {
    const index_t middle = i + (high - i) / 2;
    if (precedes(a[middle], b[first - 1 - middle])) {
      i = middle + 1;
    } else {
      high = middle;
    }
  }
  for (index_t done = first; done < end; ++done) {
    const index_t j = done - i;
    const bool from_a = j >= b_count || (i < a_count && precedes(a[i], b[j]));
    static_cast<Item<kWords>*>(problem.target)[base + done] = from_a ? a[i++] : b[j];
  }
}

}  // namespace tenon::kernel
