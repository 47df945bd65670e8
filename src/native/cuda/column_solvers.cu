// Triangular solves, products with reflectors, and exchanges of rows. A group of kLanes lanes keeps
// kCount columns in its registers, with kSlots rows of each in a lane.
#include "native/cuda/solver_numbers.cuh"
#include "native/cuda/solvers.h"

namespace tenon::kernel {

/// Columns past the end hold zeros, so that every lane can take part in the shuffles.
template <class N, int kLanes, int kSlots, int kCount>
struct HeldColumns {
  TENON_INLINE explicit HeldColumns(const Columns& problem)
      : x(problem.x),
        matrix(blockIdx.x / problem.blocks_per_matrix),
        first((blockIdx.x % problem.blocks_per_matrix * blockDim.x + threadIdx.x) / kLanes *
              kCount) {}

  TENON_INLINE int row_of(int slot) const { return slot * kLanes + lane; }

  /// Row i of the columns is read from row source(i).
  template <class Source>
  TENON_INLINE void load(Source source) {
    for_each([&](N& value, int i, index_t j, bool exists) {
      value = exists ? *x.at<N>(matrix, source(i), j) : N::of(0);
    });
  }

  TENON_INLINE void store() {
    for_each([&](N& value, int i, index_t j, bool exists) {
      if (exists) *x.at<N>(matrix, i, j) = value;
    });
  }

  template <class Work>
  TENON_INLINE void for_each(Work work) {
    TENON_UNROLL
    for (int each = 0; each < kCount * kSlots; ++each) {
      const int i = row_of(each % kSlots);
      const index_t j = first + each / kSlots;
      work(values[each / kSlots][each % kSlots], i, j, i < rows && j < x.size(2));
    }
  }

  const View<3>& x;
  const index_t matrix, first;
  const int rows = x.size(1), lane = threadIdx.x % kLanes;
  N values[kCount][kSlots];
};

template <class T, bool kComplex, int kLanes, int kSlots, int kCount, bool kUpper>
__global__ void __launch_bounds__(kColumnThreads)
    solve_triangles(const __grid_constant__ Columns problem) {
  await_earlier_kernels();
  using N = Number<T, kComplex>;
  HeldColumns<N, kLanes, kSlots, kCount> x(problem);
  x.load([](int i) { return i; });
  TENON_UNROLL
  for (int turn = 0; turn < kSlots; ++turn) {
    const int slot = kUpper ? kSlots - 1 - turn : turn, own = x.row_of(slot);
    const int count = least(kLanes, x.rows - slot * kLanes);
    const bool divides = !problem.is_unit && own < x.rows;
    const N inverse = divides ? N::of(1) / *problem.a.at<N>(x.matrix, own, own) : N::of(1);
#pragma unroll 8
    for (int step = 0; step < count; ++step) {
      const int owner = kUpper ? count - 1 - step : step, k = slot * kLanes + owner;
      N solved[kCount];
      TENON_UNROLL
      for (int j = 0; j < kCount; ++j) {
        if (own == k && divides) x.values[j][slot] = x.values[j][slot] * inverse;
        solved[j] = from_lane(x.values[j][slot], owner, kLanes);
      }
      TENON_UNROLL
      for (int other = kUpper ? 0 : slot; other < (kUpper ? slot + 1 : kSlots); ++other) {
        const int i = x.row_of(other);
        const N factor = *problem.a.at<N>(x.matrix, least(i, x.rows - 1), k);
        TENON_UNROLL
        for (int j = 0; j < kCount; ++j) {
          if (kUpper ? i < k : i > k) x.values[j][other] = x.values[j][other] - factor * solved[j];
        }
      }
    }
  }
  x.store();
}

template <class T, bool kComplex, int kLanes, int kSlots, int kCount, bool kAdjoint>
__global__ void __launch_bounds__(kColumnThreads)
    apply_reflectors(const __grid_constant__ Columns problem) {
  await_earlier_kernels();
  using N = Number<T, kComplex>;
  HeldColumns<N, kLanes, kSlots, kCount> x(problem);
  x.load([](int i) { return i; });
  const int count = problem.steps.size(1);
  TENON_UNROLL_TWICE
  for (int step = 0; step < count; ++step) {
    const int k = kAdjoint ? step : count - 1 - step;
    const N tau = *problem.steps.at<N>(x.matrix, k);
    N vector[kSlots];
    TENON_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      const int i = x.row_of(slot);
      vector[slot] = i > k && i < x.rows ? *problem.a.at<N>(x.matrix, i, k) : N::of(i == k);
    }
    TENON_UNROLL
    for (auto& column : x.values) {
      N dot = N::of(0);
      TENON_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) dot = dot + conjugate(vector[slot]) * column[slot];
      dot = (kAdjoint ? conjugate(tau) : tau) * total_of_lanes<kLanes>(dot);
      TENON_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) column[slot] = column[slot] - vector[slot] * dot;
    }
  }
  x.store();
}

template <class T, bool kComplex, int kLanes, int kSlots, int kCount>
__global__ void __launch_bounds__(kColumnThreads)
    exchange_rows(const __grid_constant__ Columns problem) {
  await_earlier_kernels();
  __shared__ int order[kLanes * kSlots], pivots[kLanes * kSlots];
  HeldColumns<Number<T, kComplex>, kLanes, kSlots, kCount> x(problem);
  const int count = problem.steps.size(1);
  for (int i = threadIdx.x; i < x.rows; i += blockDim.x) {
    order[i] = i;
    if (i < count) pivots[i] = *problem.steps.at<int32_t>(x.matrix, i) - 1 - problem.first;
  }
  __syncthreads();
  for (int k = 0; threadIdx.x == 0 && k < count; ++k) {
    const int moved = order[k];
    order[k] = order[pivots[k]];
    order[pivots[k]] = moved;
  }
  __syncthreads();
  x.load([&](int i) { return order[i]; });
  __syncwarp();
  x.store();
}

}  // namespace tenon::kernel
