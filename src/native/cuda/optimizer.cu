// Updates many parameters in one launch. Each has a range of the blocks.
#include "native/cuda/optimizer.h"

namespace tenon::kernel {

template <class T, int kStates, int kWidth, class Rule>
TENON_INLINE void update_vector(const UpdatedArrays& arrays, int64_t at, const Rule& rule) {
  using A = Acc<T>;
  auto values = load_as<A, kWidth>(static_cast<const T*>(arrays.value) + at);
  const auto grads = load_as<A, kWidth>(static_cast<const T*>(arrays.grad) + at);
  Pack<A, kWidth> states[kMostStates] = {};
  TENON_UNROLL
  for (int i = 0; i < kMostStates; ++i) {
    if (kStates >> i & 1)
      states[i] = load_as<A, kWidth>(static_cast<const T*>(arrays.states[i]) + at);
  }
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i)
    rule(values.at[i], grads.at[i], states[0].at[i], states[1].at[i], states[2].at[i]);
  store_as(static_cast<T*>(arrays.value) + at, values);
  TENON_UNROLL
  for (int i = 0; i < kMostStates; ++i) {
    if (kStates >> i & 1) store_as(static_cast<T*>(arrays.states[i]) + at, states[i]);
  }
}

template <class T, int kRule, int kStates, int kCapacity>
__global__ void __launch_bounds__(kUpdateThreads)
    update_parameters(const __grid_constant__ UpdateLaunch<kCapacity> launch) {
  await_earlier_kernels();
  int which = 0;
  TENON_UNROLL
  for (int step = kCapacity / 2; step > 0; step /= 2) {
    if (which + step < launch.count && launch.first_blocks[which + step] <= blockIdx.x)
      which += step;
  }
  const UpdatedArrays& arrays = launch.arrays[which];
  const Update<Acc<T>, static_cast<UpdateRule>(kRule), kStates> rule(launch.settings, *launch.rate,
                                                                     arrays.counter[0]);

  constexpr int kWidth = kVectorBytes / sizeof(T);
  const auto bits = [](const void* address) { return reinterpret_cast<uint64_t>(address); };
  const bool is_aligned = (bits(arrays.value) | bits(arrays.grad) | bits(arrays.states[0]) |
                           bits(arrays.states[1]) | bits(arrays.states[2])) %
                              kVectorBytes ==
                          0;
  const int64_t first = int64_t{kUpdateChunk} * (blockIdx.x - launch.first_blocks[which]);
  const int length = least<int64_t>(kUpdateChunk, arrays.count - first);
  const int in_vectors = is_aligned ? length - length % kWidth : 0;
  TENON_UNROLL_TWICE
  for (int i = threadIdx.x * kWidth; i < in_vectors; i += kUpdateThreads * kWidth)
    update_vector<T, kStates, kWidth>(arrays, first + i, rule);
  for (int i = in_vectors + threadIdx.x; i < length; i += kUpdateThreads)
    update_vector<T, kStates, 1>(arrays, first + i, rule);

  // The last of a tensor's blocks counts the step, as all the others have read the count by then.
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence();
  if (atomicAdd(&arrays.counter[1], 1) == (arrays.count - 1) / kUpdateChunk) {
    arrays.counter[1] = 0;
    ++arrays.counter[0];
  }
}

}  // namespace tenon::kernel
