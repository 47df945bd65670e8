// Radix selection. A block looks for the item of a rank in one part of a row. Each pass counts one
// byte of the items in the bucket that holds it, which narrows the bucket. Once the bucket is
// small, each of its items counts those that precede it.
#include "native/cuda/sort_keys.cuh"

namespace tenon::kernel {

template <class T, int kThreads>
__global__ void __launch_bounds__(kThreads) select_smallest(const __grid_constant__ SortStep step) {
  await_earlier_kernels();
  using Item = SortItem<T, sizeof(index_t)>;
  using Count = typename Choose<sizeof(index_t) == 8, uint64_t, uint32_t>::Type;
  constexpr int kSmallBucket = 256, kBatch = 8;
  __shared__ Count counts[kDigits];
  __shared__ Item bucket[kSmallBucket];
  __shared__ struct {
    int digit;
    index_t before, size;
  } found;
  __shared__ int gathered, written;

  index_t row_index = blockIdx.x;
  const int64_t part = step.parts.split(row_index), parts = step.parts.divisor;
  const SortedRow<T, Item> row(step, row_index);
  const auto begin = static_cast<index_t>(parts == 1 ? 0 : step.count * part / parts);
  const auto end = static_cast<index_t>(parts == 1 ? step.count : step.count * (part + 1) / parts);
  const auto for_each_item = [&](auto visit) {
    for (index_t first = begin + threadIdx.x; first < end; first += kBatch * kThreads) {
      Item items[kBatch];
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) items[i] = row.item(least(first + i * kThreads, end - 1));
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (first + i * kThreads < end) visit(items[i]);
      }
    }
  };

  // The bucket has `size` items from `low` to `high`, among which the wanted one has this rank.
  auto rank =
      static_cast<index_t>(step.ranks != nullptr ? step.ranks[row_index] : step.sort.keep - 1);
  index_t size = end - begin;
  Item low{}, high = Item::largest();
  if (threadIdx.x == 0) gathered = written = 0;
  for (int byte = Item::kBytes - 1; size > kSmallBucket; --byte) {
    if (byte < sizeof(index_t) && (step.sort.length - 1) >> 8 * byte == 0) {
      high.set_digit(byte, 0);  // No index reaches this byte.
      continue;
    }
    if (threadIdx.x < kDigits) counts[threadIdx.x] = 0;
    __syncthreads();
    for_each_item([&](const Item& item) {
      if (!(item < low) && !(high < item)) atomicAdd(&counts[item.digit(byte)], Count{1});
    });
    __syncthreads();
    const auto own = static_cast<index_t>(threadIdx.x < kDigits ? counts[threadIdx.x] : 0);
    const index_t before = sum_over_block<kThreads>(own).before;
    if (before <= rank && rank < before + own) found = {static_cast<int>(threadIdx.x), before, own};
    __syncthreads();
    low.set_digit(byte, found.digit);
    high.set_digit(byte, found.digit);
    rank -= found.before;
    size = found.size;
  }

  // The chosen items are written in any order, since a sort follows.
  const auto choose = [&](const Item& item) {
    if (step.ranks == nullptr)
      step.chosen[blockIdx.x * step.sort.keep + atomicAdd(&written, 1)] = item.index();
  };
  __syncthreads();
  for_each_item([&](const Item& item) {
    if (item < low) {
      choose(item);
    } else if (!(high < item)) {
      bucket[atomicAdd(&gathered, 1)] = item;
    }
  });
  __syncthreads();
  if (threadIdx.x >= size) return;
  const Item own = bucket[threadIdx.x];
  int preceding = 0;
  for (int i = 0; i < size; ++i) preceding += bucket[i] < own ? 1 : 0;
  if (preceding <= rank) choose(own);
  if (preceding == rank && step.ranks != nullptr) row.write(0, own);
}

}  // namespace tenon::kernel
