// Runs many copies in one launch. Each has a range of the blocks.
#include "native/cuda/copies.h"

namespace tenon::kernel {

template <int kUnitBytes>
__global__ void __launch_bounds__(kCopyThreads) copy_rows(const __grid_constant__ Copies copies) {
  await_earlier_kernels();
  using Word = typename Choose<(kUnitBytes >= 4), uint32_t,
                               typename Choose<kUnitBytes == 2, int16_t, uint8_t>::Type>::Type;
  using Unit = Pack<Word, kUnitBytes / sizeof(Word)>;
  int which = 0;
  TENON_UNROLL
  for (int step = kMostCopies / 2; step > 0; step /= 2) {
    if (which + step < copies.count && copies.each[which + step].first_block <= blockIdx.x)
      which += step;
  }
  const Copies::Rows& copy = copies.each[which];
  const index_t first = (blockIdx.x - copy.first_block) * kCopyThreads * kCopyBatch + threadIdx.x;
  Unit units[kCopyBatch];
  index_t offsets[kCopyBatch];
  TENON_UNROLL
  for (int i = 0; i < kCopyBatch; ++i) {
    index_t row = least<index_t>(first + i * kCopyThreads, copy.units - 1);
    const index_t column = copy.length.split(row);
    units[i] = static_cast<const Unit*>(copy.source)[row * copy.source_pitch + column];
    offsets[i] = row * copy.target_pitch + column;
  }
  TENON_UNROLL
  for (int i = 0; i < kCopyBatch; ++i) {
    if (first + i * kCopyThreads < copy.units)
      static_cast<Unit*>(copy.target)[offsets[i]] = units[i];
  }
}

}  // namespace tenon::kernel
