// A row operation with a fused pointwise prologue, whose value is stored only if kStoresInput.
#include "native/cuda/expression.cuh"
#include "native/cuda/rows.cuh"

namespace tenon::kernel {

/// The loop runs over the matrix in its order in memory, and kWidth divides its fastest size.
template <class Operation, class Parameter, int kHeld, bool kStoresInput, class Expression,
          int kRank, int kWidth, class Out, class... Inputs>
__global__ void __launch_bounds__(kMaxHoldingThreads)
    map_computed_rows(const __grid_constant__ RowProblem problem,
                      const __grid_constant__ Loop<1 + sizeof...(Inputs), kRank> loop) {
  prefetch_weight<Parameter>(problem);
  await_earlier_kernels();
  using T = typename Out::Type;
  const index_t index = static_cast<index_t>(blockIdx.x) * blockDim.y + threadIdx.y;
  const auto compute = [&](const T*, index_t start, index_t column) {
    Step<Expression, kRank, kWidth, Out, Inputs...> step;
    step.read(loop, start + column);
    Pack<T, kWidth> values;
    step.write(values.at);
    return values;
  };
  const Row<T, T, kWidth, kHeld, /*kRagged=*/false> row(problem, index, compute);
  if (kStoresInput) row.store_input();
  Operation::template apply<Parameter>(row, problem, index);
}

}  // namespace tenon::kernel
