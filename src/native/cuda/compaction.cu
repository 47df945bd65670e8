// Stream compaction. One kernel counts the true flags of each tile. After a scan of those counts,
// another lists each tile's true flags in shared memory, so that its accesses coalesce.
#include "native/cuda/block.cuh"
#include "native/cuda/compaction.h"

namespace tenon::kernel {

/// Returns a bit for each of this thread's kVectorBytes flags.
TENON_INLINE uint32_t own_flags(const Flags& flags) {
  const index_t first =
      (static_cast<index_t>(blockIdx.x) * kCompactThreads + threadIdx.x) * kVectorBytes;
  uint32_t bits = 0;
  if (first + kVectorBytes > flags.count) {
    for (int i = 0; first + i < flags.count; ++i) bits |= uint32_t{flags.data[first + i] != 0} << i;
    return bits;
  }
  const auto words = load<4>(reinterpret_cast<const uint32_t*>(flags.data + first));
  // The product gathers the lowest bits of four bytes in its top byte.
  TENON_UNROLL
  for (int i = 0; i < 4; ++i) bits |= __vsetne4(words.at[i], 0) * 0x01020408 >> 24 << 4 * i;
  return bits;
}

template <int kThreads>
__global__ void __launch_bounds__(kThreads) count_flags(const __grid_constant__ Flags flags) {
  await_earlier_kernels();
  const index_t total = sum_over_block<kThreads>(__popc(own_flags(flags))).total;
  if (threadIdx.x == 0) flags.ends[blockIdx.x] = total;
}

template <int kMode, class T>
__global__ void __launch_bounds__(kCompactThreads)
    compact(const __grid_constant__ Compaction problem) {
  await_earlier_kernels();
  __shared__ int16_t places[kCompactTile];
  const auto end = static_cast<index_t>(problem.flags.ends[blockIdx.x]);
  uint32_t bits = own_flags(problem.flags);
  const PrefixSum sum = sum_over_block<kCompactThreads>(__popc(bits));
  for (index_t next = sum.before; bits != 0; bits &= bits - 1)
    places[next++] = threadIdx.x * kVectorBytes + __ffs(bits) - 1;
  __syncthreads();
  if (kMode == kExpand && end > problem.packed_count) return problem.faults.report(0, 0);
  const auto count = static_cast<int>(
      least<int64_t>(sum.total, most<int64_t>(problem.packed_count - (end - sum.total), 0)));

  T* __restrict__ const spread = static_cast<T*>(problem.spread);
  T* __restrict__ const packed = static_cast<T*>(problem.packed) + (end - sum.total);
#pragma unroll 4
  for (int k = threadIdx.x; k < count; k += kCompactThreads) {
    index_t position = static_cast<index_t>(blockIdx.x) * kCompactTile + places[k];
    if constexpr (kMode == kCompress) {
      packed[k] = spread[position];
    } else if constexpr (kMode == kExpand) {
      spread[position] = packed[k];
    } else {
      for (int dim = problem.rank - 1; dim > 0; --dim)
        packed[dim * problem.packed_count + k] = problem.sizes[dim].split(position);
      packed[k] = position;
    }
  }
}

}  // namespace tenon::kernel
