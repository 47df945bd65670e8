// A radix sort of long rows, from the least significant byte. In each pass, one kernel counts the
// digits of each tile. After a scan of the counts, another orders the tile by digit in shared
// memory, and writes each digit's run to its place. The first pass reads the input, and the last
// writes the results.
#include "native/cuda/sort_keys.cuh"

namespace tenon::kernel {

/// Locates a block's tile, and reads its keys. A block has a thread for each digit.
template <class T>
struct RadixTile {
  using Key = typename Keys<T>::Key;
  static constexpr int kItems = radix_items(sizeof(T), sizeof(index_t)), kSize = kItems * kDigits;

  TENON_INLINE explicit RadixTile(const RadixPass& pass)
      : pass(pass), keys(pass.sort.descending), row(blockIdx.x) {
    tile = pass.tiles.split(row);
    start = row * static_cast<index_t>(pass.sort.length);
    size = static_cast<int>(least<int64_t>(pass.sort.length - tile * kSize, kSize));
    if (pass.extremes[0] == nullptr) return;
    const Key a = keys.of(*static_cast<const T*>(pass.extremes[0]));
    const Key b = keys.of(*static_cast<const T*>(pass.extremes[1]));
    base = least(a, b);
    last_byte = (63 - __clzll((most(a, b) - base) | 1)) / 8;
  }

  /// Returns the place in the tile of a thread's item. Each warp has consecutive places.
  static TENON_INLINE int place(int item) {
    return (threadIdx.x / kWarpSize * kItems + item) * kWarpSize + threadIdx.x % kWarpSize;
  }
  TENON_INLINE index_t column(int item) const {
    return tile * kSize + least(place(item), size - 1);
  }

  /// The places past the end get the largest digits, so they stay last.
  TENON_INLINE void read(Key (&own)[kItems]) const {
    if (pass.byte == 0) {
      TENON_UNROLL
      for (int i = 0; i < kItems; ++i)
        own[i] = keys.of(static_cast<const T*>(pass.sort.input)[start + column(i)]) - base;
    } else {
      TENON_UNROLL
      for (int i = 0; i < kItems; ++i)
        own[i] = static_cast<const Key*>(pass.keys[pass.byte % 2])[start + column(i)];
    }
    TENON_UNROLL
    for (int i = 0; i < kItems; ++i) own[i] = place(i) < size ? own[i] : ~Key{0};
  }

  TENON_INLINE int digit(Key key) const { return (key >> 8 * pass.byte) & (kDigits - 1); }

  /// Returns this tile's count of the thread's digit.
  TENON_INLINE index_t* count() const {
    return static_cast<index_t*>(pass.counts) + (row * kDigits + threadIdx.x) * pass.tiles.size() +
           tile;
  }

  /// Returns where this tile's keys of the thread's digit start in the row. The whole block must
  /// call it.
  TENON_INLINE index_t first_of_digit() const {
    if (pass.tiles.size() > kFewTiles) return threadIdx.x > 0 || tile > 0 ? count()[-1] : 0;
    index_t earlier = 0, all = 0;
#pragma unroll 8
    for (index_t other = 0; other < pass.tiles.size(); ++other) {
      const index_t theirs = count()[other - tile];
      earlier += other < tile ? theirs : 0;
      all += theirs;
    }
    return sum_over_block<kDigits>(all).before + earlier;
  }

  const RadixPass& pass;
  Keys<T> keys;
  Key base = 0;  // This is subtracted from every key.
  int last_byte = sizeof(T) - 1;
  index_t row, tile, start;
  int size;
};

template <class T>
__global__ void __launch_bounds__(kDigits) count_digits(const __grid_constant__ RadixPass pass) {
  await_earlier_kernels();
  using Tile = RadixTile<T>;
  __shared__ uint32_t counts[kDigits];
  const Tile tile(pass);
  if (pass.byte > tile.last_byte) return;
  typename Tile::Key keys[Tile::kItems];
  tile.read(keys);
  counts[threadIdx.x] = 0;
  __syncthreads();
  TENON_UNROLL
  for (int i = 0; i < Tile::kItems; ++i) {
    if (Tile::place(i) < tile.size) atomicAdd(&counts[tile.digit(keys[i])], 1U);
  }
  __syncthreads();
  *tile.count() = counts[threadIdx.x];
}

/// Returns the lanes of the warp that have the same digit. Ballots are faster than the hardware's
/// match, which takes a step for each distinct value.
TENON_INLINE uint32_t lanes_with(int digit) {
  uint32_t lanes = kAllLanes;
  TENON_UNROLL
  for (int bit = 1; bit < kDigits; bit *= 2) {
    const bool is_set = (digit & bit) != 0;
    const uint32_t set = __ballot_sync(kAllLanes, is_set);
    lanes &= is_set ? set : ~set;
  }
  return lanes;
}

template <class T>
__global__ void __launch_bounds__(kDigits, 4)
    move_by_digit(const __grid_constant__ RadixPass pass) {
  await_earlier_kernels();
  using Tile = RadixTile<T>;
  using Key = typename Tile::Key;
  constexpr int kItems = Tile::kItems, kWarps = kDigits / kWarpSize;
  __shared__ int16_t places[kWarps][kDigits];
  __shared__ index_t shifts[kDigits];  // These lead from a place in the tile to one in the row.
  __shared__ Key ordered_keys[Tile::kSize];
  __shared__ index_t ordered_origins[Tile::kSize];
  const Tile tile(pass);
  if (pass.byte > tile.last_byte) return;
  Key keys[kItems];
  tile.read(keys);
  const index_t earlier = tile.first_of_digit();
  TENON_UNROLL
  for (auto& of_warp : places) of_warp[threadIdx.x] = 0;
  __syncthreads();

  // Each warp ranks its keys among those of the same digit.
  int16_t* const of_warp = places[threadIdx.x / kWarpSize];
  int ranks[kItems];
  TENON_UNROLL
  for (int i = 0; i < kItems; ++i) {
    const int digit = tile.digit(keys[i]), seen = of_warp[digit];
    const uint32_t lanes = lanes_with(digit);
    const int below = __popc(lanes & ((1U << threadIdx.x % kWarpSize) - 1));
    __syncwarp();
    if (below == 0) of_warp[digit] = static_cast<int16_t>(seen + __popc(lanes));
    __syncwarp();
    ranks[i] = seen + below;
  }
  __syncthreads();

  // Each thread turns the warps' counts of its digit into their first places in the tile.
  int total = 0;
  TENON_UNROLL
  for (const auto& counts : places) total += counts[threadIdx.x];
  auto next = static_cast<int>(sum_over_block<kDigits>(total).before);
  shifts[threadIdx.x] = earlier - next;
  TENON_UNROLL
  for (auto& counts : places) {
    const int count = counts[threadIdx.x];
    counts[threadIdx.x] = static_cast<int16_t>(next);
    next += count;
  }
  __syncthreads();

  TENON_UNROLL
  for (int i = 0; i < kItems; ++i) {
    ranks[i] += of_warp[tile.digit(keys[i])];
    ordered_keys[ranks[i]] = keys[i];
  }
  const auto* const known = static_cast<const index_t*>(pass.origins[pass.byte % 2]) + tile.start;
  index_t origins[kItems];
  TENON_UNROLL
  for (int i = 0; i < kItems; ++i)
    origins[i] = pass.byte == 0 ? tile.column(i) : known[tile.column(i)];
  TENON_UNROLL
  for (int i = 0; i < kItems; ++i) ordered_origins[ranks[i]] = origins[i];
  __syncthreads();

  const SortRows& sort = pass.sort;
#pragma unroll 4
  for (int place = threadIdx.x; place < tile.size; place += kDigits) {
    const Key key = ordered_keys[place];
    const index_t origin = ordered_origins[place], column = shifts[tile.digit(key)] + place;
    if (pass.byte < tile.last_byte) {
      static_cast<Key*>(pass.keys[1 - pass.byte % 2])[tile.start + column] = key;
      static_cast<index_t*>(pass.origins[1 - pass.byte % 2])[tile.start + column] = origin;
    } else if (column < sort.keep) {
      const index_t offset = tile.row * static_cast<index_t>(sort.keep) + column;
      sort.indices[offset] = origin;
      if (sort.values != nullptr)
        static_cast<T*>(sort.values)[offset] = tile.keys.value_of(
            key + tile.base, static_cast<const T*>(sort.input) + tile.start + origin);
    }
  }
}

}  // namespace tenon::kernel
