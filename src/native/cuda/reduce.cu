// The reduction engine's kernels.
//
// A block is blockDim.x by blockDim.y threads, with x along memory. By rows, the x threads share
// an output; by columns, the y threads share kWidth of them. When the outputs alone cannot fill the
// GPU, gridDim.y blocks share each too, and reduce_partials merges what they leave. Every order is
// fixed, so the results are the same on every run.
#include "native/portable/reducers.h"

namespace tenon::kernel {

inline constexpr int kReduceThreads = 256;

/// Leaves in the first of `lanes` threads, `spacing` apart, the merge of their states.
template <class State, int kCount>
TENON_INLINE void merge_lanes(State (&states)[kCount], int lane, int lanes, int spacing) {
  __shared__ State shared[kCount][kReduceThreads];
  const int self = threadIdx.y * blockDim.x + threadIdx.x;
  for (int half = lanes / 2; half > 0; half /= 2) {
    if (lane >= half && lane < 2 * half) {
      TENON_UNROLL
      for (int i = 0; i < kCount; ++i) shared[i][self] = states[i];
    }
    __syncthreads();
    if (lane < half) {
      TENON_UNROLL
      for (int i = 0; i < kCount; ++i) states[i].merge(shared[i][self + half * spacing]);
    }
  }
}

template <class A>
TENON_INLINE A seed_of(const Reduction& reduction, index_t output) {
  if (reduction.centers == nullptr) return static_cast<A>(reduction.parameter);
  return static_cast<const A*>(reduction.centers)[reduction.output_offset(output)];
}

/// kWidth divides the fastest size, which is dense, and every other stride.
template <template <class> class Reducer, class T, int kWidth, bool kByColumns>
__global__ void __launch_bounds__(kReduceThreads)
    reduce(const __grid_constant__ Reduction reduction, Reducer<Acc<T>>* partials) {
  using A = Acc<T>;
  using State = Reducer<A>;
  constexpr int kOutputs = kByColumns ? kWidth : 1;
  constexpr int kSpan = kByColumns ? 1 : kWidth;
  constexpr int kUnroll = 4;
  const int lane = kByColumns ? threadIdx.y : threadIdx.x;
  const int lanes = kByColumns ? blockDim.y : blockDim.x;
  const index_t block = blockIdx.x;
  const index_t output =
      kByColumns ? (block * blockDim.x + threadIdx.x) * kWidth : block * blockDim.y + threadIdx.y;
  const bool active = output < reduction.output_count();

  State states[kWidth];
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i)
    states[i].start(active ? seed_of<A>(reduction, output + i % kOutputs) : 0);
  if (active) {
    const T* input = static_cast<const T*>(reduction.input) + reduction.input_offset(output);
    const T* partner = static_cast<const T*>(reduction.partner) + reduction.input_offset(output);
    const index_t jump = lanes * gridDim.y * kSpan;
    const index_t length = reduction.length();
    for (index_t step = (blockIdx.y * lanes + lane) * kSpan; step < length;
         step += kUnroll * jump) {
      Pack<T, kWidth> xs[kUnroll];
      Pack<T, kWidth> ys[kUnroll];
      TENON_UNROLL
      for (int u = 0; u < kUnroll; ++u) {
        if (step + u * jump >= length) break;
        const index_t offset = reduction.step_offset(step + u * jump);
        xs[u] = load<kWidth>(input + offset);
        ys[u] = kHasPartner<State> ? load<kWidth>(partner + offset) : xs[u];
      }
      TENON_UNROLL
      for (int u = 0; u < kUnroll; ++u) {
        if (step + u * jump >= length) break;
        TENON_UNROLL
        for (int i = 0; i < kWidth; ++i) {
          states[i].add(widen(xs[u].at[i]), widen(ys[u].at[i]), step + u * jump + i % kSpan);
        }
      }
    }
  }

  State results[kOutputs];
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    if (i < kOutputs) {
      results[i] = states[i];
    } else {
      results[0].merge(states[i]);
    }
  }
  merge_lanes(results, lane, lanes, kByColumns ? blockDim.x : 1);
  if (!active || lane != 0) return;
  TENON_UNROLL
  for (int i = 0; i < kOutputs; ++i) {
    if (gridDim.y == 1) {
      reduction.finish(results[i], output + i);
    } else {
      partials[blockIdx.y * reduction.output_count() + output + i] = results[i];
    }
  }
}

template <template <class> class Reducer, class A>
__global__ void __launch_bounds__(kReduceThreads)
    reduce_partials(const __grid_constant__ Reduction reduction, const Reducer<A>* partials,
                    int parts) {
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
