// A scan along rows that reads and writes each element once.
//
// The blocks that share a row publish their totals as the leaves of a tree, and the last block
// under each higher node publishes that node. A block joins the nodes to the left of its path to
// the root. Unlike in a decoupled look-back, the order of the joins is fixed, so the bits repeat. A
// block waits only for earlier blocks, which the GPU has started before it.
#include "native/cuda/block.cuh"
#include "native/cuda/scan.h"

namespace tenon::kernel {

template <class State>
TENON_INLINE State scan_states(State state, int lanes = kWarpSize) {
  return scan_lanes(
      state, [](const State& a, const State& b) { return a.then(b); }, lanes);
}

/// Each word of a node holds 32 bits of the state and a flag, so a reader needs no fence.
template <class State>
class TreeOfTotals {
 public:
  TENON_INLINE TreeOfTotals(const ScanRows& problem, index_t row, index_t tile)
      : nodes_(problem.tree + row * problem.nodes * kScanNodeWords),
        tiles_(problem.tiles.size()),
        tile_(tile) {}

  /// Returns the total of the earlier tiles. Every thread of the block must call it.
  TENON_INLINE State exchange(State total) const {
    constexpr int kLevels = kScanThreads / kWarpSize - 1;
    __shared__ State of_levels[kLevels];
    const int warp = threadIdx.x / kWarpSize;
    if (warp == kLevels) {
      // This warp waits for no node above those that it publishes, or the waits would form a chain.
      for (int level = 0;; total = left_of_path(level++).then(total)) {
        if (threadIdx.x % kWarpSize == 0) publish(level, total);
        if (siblings_before(level) < kWarpSize - 1) break;
      }
    } else if (siblings_before(warp) > 0) {
      const State left = left_of_path(warp);
      if (threadIdx.x % kWarpSize == 0) of_levels[warp] = left;
    }
    __syncthreads();
    State earlier = State::identity();
    for (int level = kLevels - 1; level >= 0; --level) {
      if (siblings_before(level) > 0) earlier = earlier.then(of_levels[level]);
    }
    return earlier;
  }

 private:
  static constexpr int kWords = sizeof(State) / 4;
  static_assert(kWords <= kScanNodeWords && 1 << kScanFanBits == kWarpSize);

  TENON_INLINE int siblings_before(int level) const {
    return (tile_ >> kScanFanBits * level) % kWarpSize;
  }

  /// Returns the node on this tile's path.
  TENON_INLINE volatile uint64_t* node(int level) const {
    index_t index = tile_ >> kScanFanBits * level;
    for (int below = 0; below < level; ++below) index += tiles_ >> kScanFanBits * below;
    return nodes_ + index * kScanNodeWords;
  }

  TENON_INLINE void publish(int level, const State& state) const {
    uint32_t words[kWords];
    memcpy(words, &state, sizeof(State));
    volatile uint64_t* const target = node(level);
    TENON_UNROLL
    for (int i = 0; i < kWords; ++i) target[i] = uint64_t{1} << 32 | words[i];
  }

  /// A warp waits for the siblings to the left of the path, and joins them.
  TENON_INLINE State left_of_path(int level) const {
    const int lane = threadIdx.x % kWarpSize, count = siblings_before(level);
    const volatile uint64_t* const source = node(level) + (lane - count) * kScanNodeWords;
    uint32_t words[kWords] = {};
    for (bool is_ready = lane >= count; !is_ready;) {
      is_ready = true;
      TENON_UNROLL
      for (int i = 0; i < kWords; ++i) {
        const uint64_t word = source[i];
        words[i] = static_cast<uint32_t>(word);
        is_ready &= word >> 32 != 0;
      }
    }
    State state;
    memcpy(&state, words, sizeof(State));
    return from_lane(scan_states(state), count - 1);
  }

  uint64_t* nodes_;
  index_t tiles_, tile_;
};

template <class T>
TENON_INLINE bool is_whole_vector(const T* address, index_t count) {
  return count >= kScanWidth &&
         reinterpret_cast<uint64_t>(address) % alignof(Pack<T, kScanWidth>) == 0;
}

// These two take the first `count` elements of a vector, at any alignment.
template <class T>
TENON_INLINE Pack<T, kScanWidth> load_some(const T* address, index_t count) {
  if (is_whole_vector(address, count)) return load<kScanWidth>(address);
  Pack<T, kScanWidth> values{};
  TENON_UNROLL
  for (int i = 0; i < kScanWidth; ++i) {
    if (i < count) values.at[i] = address[i];
  }
  return values;
}

template <class T, class A>
TENON_INLINE void store_some(T* address, index_t count, const Pack<A, kScanWidth>& values) {
  if (is_whole_vector(address, count)) return store_as(address, values);
  TENON_UNROLL
  for (int i = 0; i < kScanWidth; ++i) {
    if (i < count) address[i] = cast<T>(values.at[i]);
  }
}

/// Elements past the end of a row are scanned as zeros, which only later such elements see.
template <int kKind, class In, class Out>
__global__ void __launch_bounds__(kScanThreads)
    scan_rows(const __grid_constant__ ScanRows problem) {
  await_earlier_kernels();
  using A = Acc<Out>;
  using State = Running<static_cast<ScanKind>(kKind), A>;
  const int team = 1 << problem.team_bits, lanes = least(team, kWarpSize);
  const int member = threadIdx.x & (team - 1), lane = member % kWarpSize;
  index_t row = blockIdx.x;
  const index_t tile = problem.tiles.split(row);
  row = row * (kScanThreads >> problem.team_bits) + (threadIdx.x >> problem.team_bits);
  const index_t length = row < problem.rows ? static_cast<index_t>(problem.length) : 0;
  const index_t start = row * length;
  const auto column = [&](int vector) {
    return tile * kScanTile + ((member - lane) * kScanVectors + vector * lanes + lane) * kScanWidth;
  };

  Pack<In, kScanWidth> loaded[kScanVectors];
  TENON_UNROLL
  for (int v = 0; v < kScanVectors; ++v)
    loaded[v] =
        load_some(static_cast<const In*>(problem.input) + start + column(v), length - column(v));
  const auto element = [&](int v, int i) {
    return State::of(widen(cast<Out>(loaded[v].at[i])), column(v) + i);
  };
  State before[kScanVectors], total = State::identity();
  TENON_UNROLL
  for (int v = 0; v < kScanVectors; ++v) {
    State own = element(v, 0);
    TENON_UNROLL
    for (int i = 1; i < kScanWidth; ++i) own = own.then(element(v, i));
    const State inclusive = scan_states(own, lanes), below = from_lane_below(inclusive, 1, lanes);
    before[v] = lane == 0 ? total : total.then(below);
    total = total.then(from_lane(inclusive, lanes - 1, lanes));
  }

  State carry = State::identity();
  if (team > kWarpSize) {
    __shared__ State of_warps[kScanThreads / kWarpSize];
    if (lane == 0) of_warps[threadIdx.x / kWarpSize] = total;
    __syncthreads();
    total = State::identity();
    for (int first = 0; first < team; first += kWarpSize) {
      if (first == member - lane) carry = total;
      total = total.then(of_warps[(threadIdx.x - member + first) / kWarpSize]);
    }
    if (problem.tiles.size() > 1)
      carry = TreeOfTotals<State>(problem, row, tile).exchange(total).then(carry);
  }

  TENON_UNROLL
  for (int v = 0; v < kScanVectors; ++v) {
    State state = carry.then(before[v]);
    Pack<A, kScanWidth> values;
    Pack<index_t, kScanWidth> indices;
    TENON_UNROLL
    for (int i = 0; i < kScanWidth; ++i) {
      state = state.then(element(v, i));
      values.at[i] = state.value;
      if constexpr (State::kHasIndex) indices.at[i] = state.index;
    }
    store_some(static_cast<Out*>(problem.out) + start + column(v), length - column(v), values);
    if constexpr (State::kHasIndex)
      store_some(problem.indices + start + column(v), length - column(v), indices);
  }
}

}  // namespace tenon::kernel
