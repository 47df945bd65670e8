// Sorts rows that fit in a block, with a bitonic network. A thread holds consecutive items in
// registers, and meets its partners through shuffles, or between warps through shared memory.
//
// The first step of each merge compares mirror images, so that every comparison is ascending.
#include "native/cuda/sort_keys.cuh"

namespace tenon::kernel {

template <class Item>
class SortingNetwork {
 public:
  /// Each thread's items are followed by a gap in shared memory, which avoids bank conflicts.
  static TENON_INLINE int padded(int slot) { return slot + slot / kNetworkItems; }

  TENON_INLINE explicit SortingNetwork(Item* shared) : shared_(shared) {}

  /// Sorts each run of the items in shared memory. It ends with a barrier.
  TENON_INLINE void sort(int run) {
    __syncthreads();
    TENON_UNROLL
    for (int i = 0; i < kNetworkItems; ++i) items_[i] = of_thread(threadIdx.x)[i];
    TENON_UNROLL
    for (int size = 2; size <= kNetworkItems; size *= 2) {
      if (size > run) break;
      step_within(size - 1);
      finish_within(size / 4);
    }
    for (int threads = 2; threads * kNetworkItems <= run; threads *= 2) {
      step_between<true>(threads - 1, threads / 2);
      for (int gap = threads / 4; gap > 0; gap /= 2) step_between<false>(gap, gap);
      finish_within(kNetworkItems / 2);
    }
    publish();
  }

 private:
  TENON_INLINE Item* of_thread(int thread) const {
    return shared_ + padded(thread * kNetworkItems);
  }

  TENON_INLINE void publish() const {
    __syncthreads();
    TENON_UNROLL
    for (int i = 0; i < kNetworkItems; ++i) of_thread(threadIdx.x)[i] = items_[i];
    __syncthreads();
  }

  TENON_INLINE void step_within(int differing_bits) {
    TENON_UNROLL
    for (int low = 0; low < kNetworkItems; ++low) {
      const int high = low ^ differing_bits;
      if (high < low) continue;
      const Item a = items_[low], b = items_[high];
      items_[low] = b < a ? b : a;
      items_[high] = b < a ? a : b;
    }
  }

  TENON_INLINE void finish_within(int largest_gap) {
    TENON_UNROLL
    for (int gap = kNetworkItems / 2; gap > 0; gap /= 2) {
      if (gap <= largest_gap) step_within(gap);
    }
  }

  template <bool kMirrored>
  TENON_INLINE void step_between(int differing_bits, int top_bit) {
    Item others[kNetworkItems];
    if (top_bit < kWarpSize) {
      TENON_UNROLL
      for (int i = 0; i < kNetworkItems; ++i)
        others[i] = from_partner_lane(items_[i], differing_bits);
    } else {
      publish();
      TENON_UNROLL
      for (int i = 0; i < kNetworkItems; ++i)
        others[i] = of_thread(threadIdx.x ^ differing_bits)[i];
    }
    const bool keeps_smaller = (threadIdx.x & top_bit) == 0;
    TENON_UNROLL
    for (int i = 0; i < kNetworkItems; ++i) {
      const Item other = others[kMirrored ? kNetworkItems - 1 - i : i];
      items_[i] = (other < items_[i]) == keeps_smaller ? other : items_[i];
    }
  }

  Item* shared_;
  Item items_[kNetworkItems];
};

/// A block holds one row or more, each padded with the largest item.
template <class T, int kIndexBytes>
__global__ void __launch_bounds__(512) sort_short(const __grid_constant__ SortStep step) {
  await_earlier_kernels();
  using Item = SortItem<T, kIndexBytes>;
  using Network = SortingNetwork<Item>;
  extern __shared__ uint4 shared[];
  Item* const items = reinterpret_cast<Item*>(shared);
  const int run = 1 << step.run_bits;
  const index_t first_row =
      static_cast<index_t>(blockIdx.x) * (blockDim.x * kNetworkItems >> step.run_bits);

  Item loaded[kNetworkItems];
  TENON_UNROLL
  for (int i = 0; i < kNetworkItems; ++i) {
    const int slot = i * blockDim.x + threadIdx.x, column = slot & (run - 1);
    const index_t row = first_row + (slot >> step.run_bits);
    loaded[i] = row < step.sort.rows && column < step.count
                    ? SortedRow<T, Item>(step, row).item(column)
                    : Item::largest();
  }
  TENON_UNROLL
  for (int i = 0; i < kNetworkItems; ++i)
    items[Network::padded(i * blockDim.x + threadIdx.x)] = loaded[i];

  Network network(items);
  network.sort(run);

  TENON_UNROLL
  for (int i = 0; i < kNetworkItems; ++i) {
    const int slot = i * blockDim.x + threadIdx.x, column = slot & (run - 1);
    const index_t row = first_row + (slot >> step.run_bits);
    if (row >= step.sort.rows || column >= step.sort.keep) continue;
    const int rank = step.ranks != nullptr ? static_cast<int>(step.ranks[row]) : 0;
    SortedRow<T, Item>(step, row).write(column, items[Network::padded(slot + rank)]);
  }
}

}  // namespace tenon::kernel
