// A row operation on a stored matrix.
#include "native/cuda/rows.cuh"

namespace tenon::kernel {

/// Parameter is the type of the weight and the bias, or of the output if there are none.
template <class Operation, class In, class Out, class Parameter, int kWidth, int kHeld,
          bool kRagged>
__global__ void __launch_bounds__(kHeld > kUsualHeld ? kMaxHoldingThreads : kStreamingThreads)
    map_rows(const __grid_constant__ RowProblem problem) {
  prefetch_weight<Parameter>(problem);
  await_earlier_kernels();
  const index_t index = static_cast<index_t>(blockIdx.x) * blockDim.y + threadIdx.y;
  const Row<In, Out, kWidth, kHeld, kRagged> row(
      problem, index,
      [](const In* input, index_t, index_t column) { return load<kWidth>(input + column); });
  Operation::template apply<Parameter>(row, problem, index);
}

}  // namespace tenon::kernel
