// The reduction engine's kernels.
//
// Threads along x read adjacent memory. In a reduction by rows, the x threads of a block share one
// output. In a reduction by columns, the y threads share kWidth outputs. The threads that share an
// output are its lanes. If the outputs alone cannot fill the GPU, gridDim.y blocks share each one,
// and reduce_partials merges their partial results. No atomics are used, so every run gives the
// same result.
#include "native/cuda/reduce.h"

namespace tenon::kernel {

template <class State>
TENON_INLINE State shuffle_down(State state, int distance) {
  auto* words = reinterpret_cast<uint32_t*>(&state);
  TENON_UNROLL
  for (int i = 0; i < sizeof(State) / 4; ++i) words[i] = __shfl_down_sync(~0U, words[i], distance);
  return state;
}

/// Merges the states of `lanes` threads, which are `spacing` apart, into the first of them. It is a
/// tree reduction, through shared memory between warps and through shuffles within one.
template <class State, int kCount>
TENON_INLINE void merge_lanes(State (&states)[kCount], int lane, int lanes, int spacing) {
  __shared__ State shared[kCount][kReduceThreads];
  const int self = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (int half = lanes / 2; half > 0; half /= 2) {
    const int distance = half * spacing;
    if (distance >= 32) {
      TENON_UNROLL
      for (int i = 0; i < kCount; ++i) {
        if (lane >= half && lane < 2 * half) shared[i][self] = states[i];
      }
      __syncthreads();
    }
    TENON_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const State other = distance < 32 ? shuffle_down(states[i], distance)
                                        : shared[i][lane < half ? self + distance : 0];
      if (lane < half) states[i].merge(other);
    }
  }
}

/// A thread adds its own elements to an accumulator. For most reducers, that is just their state.
template <class State>
struct Accumulator : State {
  template <class A>
  TENON_INLINE void begin(A seed, A /*sample*/) {
    this->start(seed);
  }
  TENON_INLINE State finish() const { return *this; }
};

/// Computes moments by the shifted-data algorithm, with one of the elements as the shift. Over one
/// thread's share it is as stable as Welford's update, and it needs no division for each element.
template <class A, class State>
struct ShiftedSums {
  A shift, sum, squares, count;

  TENON_INLINE void begin(A, A element) { *this = {element, 0, 0, 0}; }
  TENON_INLINE void add(A x, A, index_t) {
    sum += x - shift;
    squares += (x - shift) * (x - shift);
    count += 1;
  }
  TENON_INLINE State finish() const {
    State state;
    state.start(0);
    if (count == 0) return state;
    state.mean = shift + sum / count;
    state.squares = most<A>(squares - sum * (sum / count), 0);
    state.count = count;
    return state;
  }
};
template <class A>
struct Accumulator<Moments<A>> : ShiftedSums<A, Moments<A>> {};
template <class A>
struct Accumulator<Deviation<A>> : ShiftedSums<A, Deviation<A>> {};

template <class A>
TENON_INLINE A seed_of(const Reduction& reduction, index_t output) {
  if (reduction.centers == nullptr) return static_cast<A>(reduction.parameter);
  return static_cast<const A*>(reduction.centers)[reduction.output_offset(output)];
}

// One copy of the switch over dtypes compiles much faster than one for each output.
template <class State>
__noinline__ void finish(const Reduction& reduction, State state, index_t output) {
  reduction.finish(state, output);
}

/// If kWidth is above 1, the fastest dimension is dense. Unless the rows are ragged, kWidth also
/// divides its size and every other stride.
template <template <class> class Reducer, class T, int kWidth, ReduceLayout kLayout>
__global__ void __launch_bounds__(kReduceThreads)
    reduce(const __grid_constant__ Reduction reduction, Reducer<Acc<T>>* partials) {
  await_earlier_kernels();
  using A = Acc<T>;
  using State = Reducer<A>;
  static_assert(sizeof(State) <= kMaxReducerBytes);
  constexpr bool kColumns = kLayout == ReduceLayout::kColumns;
  constexpr bool kRagged = kLayout == ReduceLayout::kRaggedRows;
  constexpr int kOutputs = kColumns ? kWidth : 1;
  constexpr int kSpan = kColumns ? 1 : kWidth;
  constexpr int kUnroll = kWidth * sizeof(T) < 8 ? 2 * kReduceUnroll : kReduceUnroll;
  const int lane = kColumns ? threadIdx.y : threadIdx.x;
  const int lanes = kColumns ? blockDim.y : blockDim.x;
  const index_t block = blockIdx.x;
  const index_t output =
      kColumns ? (block * blockDim.x + threadIdx.x) * kWidth : block * blockDim.y + threadIdx.y;
  const bool active = output < reduction.output_count();
  const index_t length = active ? reduction.length() : 0;
  const T* input = static_cast<const T*>(reduction.input) + reduction.input_offset(output);
  const T* partner = static_cast<const T*>(reduction.partner) + reduction.input_offset(output);
  // The aligned vectors cover the elements from `head` to `end`.
  const index_t head =
      kRagged && active ? -(reinterpret_cast<uint64_t>(input) / sizeof(T)) % kWidth : 0;
  const index_t end = length - (kRagged ? (length - head) % kWidth : 0);
  const index_t grid_stride = lanes * gridDim.y * kSpan;
  const index_t first = head + (blockIdx.y * lanes + lane) * kSpan;
  // The statistics of a norm are read backwards, so that its next pass starts on cached data.
  const auto offset_at = [&](index_t step) {
    constexpr bool kBackwards = kSame<State, Moments<A>> || kHasPartner<State>;
    return reduction.step_offset(kBackwards ? head + end - kSpan - step : step);
  };
  const auto add_single = [&](auto& accumulator, index_t index, index_t limit) {
    if (kRagged && blockIdx.y == 0 && index < limit) accumulator.add(widen(input[index]), 0, index);
  };

  Accumulator<State> accumulators[kOutputs];
  const auto sample = length > 0
                          ? load_as<A, kOutputs>(input + offset_at(first < end ? first : head))
                          : filled<kOutputs>(A(0));
  TENON_UNROLL
  for (int i = 0; i < kOutputs; ++i)
    accumulators[i].begin(active ? seed_of<A>(reduction, output + i) : 0, sample.at[i]);
  add_single(accumulators[0], lane, head);
  for (index_t step = first; step < end; step += kUnroll * grid_stride) {
    Pack<T, kWidth> xs[kUnroll];
    Pack<T, kWidth> ys[kUnroll];
    TENON_UNROLL
    for (int u = 0; u < kUnroll; ++u) {
      if (step + u * grid_stride >= end) break;
      const index_t offset = offset_at(step + u * grid_stride);
      xs[u] = load<kWidth>(input + offset);
      ys[u] = kHasPartner<State> ? load<kWidth>(partner + offset) : xs[u];
    }
    TENON_UNROLL
    for (int u = 0; u < kUnroll; ++u) {
      if (step + u * grid_stride >= end) break;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i)
        accumulators[i % kOutputs].add(widen(xs[u].at[i]), widen(ys[u].at[i]),
                                       step + u * grid_stride + i % kSpan);
    }
  }
  add_single(accumulators[0], end + lane, length);

  State results[kOutputs];
  TENON_UNROLL
  for (int i = 0; i < kOutputs; ++i) results[i] = accumulators[i].finish();
  merge_lanes(results, lane, lanes, kColumns ? blockDim.x : 1);
  if (!active || lane != 0) return;
  TENON_UNROLL
  for (int i = 0; i < kOutputs; ++i) {
    if (gridDim.y == 1) {
      finish(reduction, results[i], output + i);
    } else {
      partials[blockIdx.y * reduction.output_count() + output + i] = results[i];
    }
  }
}

/// Merges the `parts` partial results of each output. The y threads of a block share an output.
template <template <class> class Reducer, class A>
__global__ void __launch_bounds__(kReduceThreads)
    reduce_partials(const __grid_constant__ Reduction reduction, const Reducer<A>* partials,
                    int parts) {
  await_earlier_kernels();
  const index_t output = blockIdx.x * blockDim.x + threadIdx.x;
  const bool active = output < reduction.output_count();
  Reducer<A> state[1];
  state[0].start(active ? seed_of<A>(reduction, output) : 0);
#pragma unroll 4
  for (int part = threadIdx.y; active && part < parts; part += blockDim.y) {
    state[0].merge(partials[part * reduction.output_count() + output]);
  }
  merge_lanes(state, threadIdx.y, blockDim.y, blockDim.x);
  if (active && threadIdx.y == 0) reduction.finish(state[0], output);
}

}  // namespace tenon::kernel
