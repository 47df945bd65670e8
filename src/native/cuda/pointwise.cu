// Evaluates an expression over a loop.
#include "native/cuda/expression.cuh"

namespace tenon::kernel {

/// A thread issues the loads of kUnroll vectors before it computes any. Above rank 1, kWidth
/// divides the fastest size, unless the output's access is Access::kFlat.
template <class Expression, int kRank, int kWidth, int kUnroll, class Out, class... Inputs>
__global__ void __launch_bounds__(kPointwiseThreads)
    pointwise(const __grid_constant__ Loop<1 + sizeof...(Inputs), kRank> loop) {
  await_earlier_kernels();
  constexpr int kSpan = kPointwiseThreads * kWidth;
  const auto count = static_cast<index_t>(loop.count);
  const index_t start = static_cast<index_t>(blockIdx.x) * (kSpan * kUnroll);
  if (start + kSpan * kUnroll <= count) {
    Step<Expression, kRank, kWidth, Out, Inputs...> steps[kUnroll];
    TENON_UNROLL
    for (int i = 0; i < kUnroll; ++i) steps[i].read(loop, start + i * kSpan + threadIdx.x * kWidth);
    TENON_UNROLL
    for (int i = 0; i < kUnroll; ++i) steps[i].write(steps[i].target);
    return;
  }
  // The partial last block uses scalar loads, with a few in flight at a time.
  constexpr int kBatch = kWidth * kUnroll < 4 ? kWidth * kUnroll : 4;
#pragma unroll 1
  for (index_t first = start + threadIdx.x; first < count; first += kBatch * kPointwiseThreads) {
    Step<Expression, kRank, 1, Out, Inputs...> steps[kBatch];
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (first + i * kPointwiseThreads < count) steps[i].read(loop, first + i * kPointwiseThreads);
    }
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (first + i * kPointwiseThreads < count) steps[i].write(steps[i].target);
    }
  }
}

}  // namespace tenon::kernel
