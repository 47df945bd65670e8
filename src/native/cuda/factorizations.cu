// LU, Cholesky and QR factorisations, in which one block keeps a panel in shared memory.
//
// The lanes of a warp take the rows, kSlots each, and the warps take the columns. At step k, every
// warp works out for itself what follows from column k, and then updates its own later columns.
// Column k gets its final values only after the last step, so a step needs just one barrier.
#include "native/cuda/solver_numbers.cuh"
#include "native/cuda/solvers.h"

namespace tenon::kernel {

template <class N>
struct Panel {
  TENON_INLINE explicit Panel(const View<3>& view)
      : view(view), rows(view.size(1)), columns(view.size(2)), stride(panel_stride(rows)) {
    extern __shared__ uint4 shared[];
    data = reinterpret_cast<N*>(shared);
    for_each_element([&](int i, int j) { at(i, j) = *view.at<N>(blockIdx.x, i, j); });
    __syncthreads();
  }

  TENON_INLINE N& at(int i, int j) const { return data[i + j * stride]; }
  /// After the panel, there is room for two numbers for each step.
  TENON_INLINE N* notes() const { return data + columns * stride; }
  TENON_INLINE int steps() const { return least(rows, columns); }
  TENON_INLINE int row_of(int slot) const { return slot * kWarpSize + lane; }

  /// Neighbouring lanes take elements that are neighbours in global memory.
  template <class Work>
  TENON_INLINE void for_each_element(Work work) const {
    const bool by_rows = view.stride(1) != 1;
    const int lines = by_rows ? rows : columns, length = by_rows ? columns : rows;
    for (int line = warp; line < lines; line += warps) {
#pragma unroll 4
      for (int i = lane; i < length; i += kWarpSize) by_rows ? work(line, i) : work(i, line);
    }
  }

  template <class Value>
  TENON_INLINE void store(Value value) const {
    for_each_element([&](int i, int j) { *view.at<N>(blockIdx.x, i, j) = value(i, j); });
  }

  const View<3>& view;
  const int rows, columns, stride;
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize,
            warps = blockDim.x / kWarpSize;
  N* data;
};

TENON_INLINE void record_failure(const Panels& problem, int step) {
  int32_t& info = *problem.info.at<int32_t>(blockIdx.x);
  if (threadIdx.x == 0 && info == 0) info = problem.first + step + 1;
}

/// Returns the first row from k on whose element of column k is the largest.
template <class T, int kSlots, class N>
TENON_INLINE int find_pivot(const Panel<N>& panel, const N (&column)[kSlots], int k) {
  T largest = -1;
  int best = k;
  TENON_UNROLL
  for (int slot = 0; slot < kSlots; ++slot) {
    const int i = panel.row_of(slot);
    if (i < k || i >= panel.rows || !(size_of(column[slot]) > largest)) continue;
    largest = size_of(column[slot]);
    best = i;
  }
  const T overall = join_lanes(largest, [](T a, T b) { return a > b ? a : b; });
  return join_lanes(largest == overall ? best : panel.rows,
                    [](int a, int b) { return least(a, b); });
}

template <int kSlots, class N>
TENON_INLINE void read_column(const Panel<N>& panel, int j, int first_row, N (&column)[kSlots]) {
  TENON_UNROLL
  for (int slot = 0; slot < kSlots; ++slot) {
    const int i = panel.row_of(slot);
    column[slot] = i >= first_row && i < panel.rows ? panel.at(i, j) : N::of(0);
  }
}

template <class T, bool kComplex, int kSlots>
__global__ void __launch_bounds__(kMostPanelThreads)
    factor_lu_panels(const __grid_constant__ Panels problem) {
  await_earlier_kernels();
  using N = Number<T, kComplex>;
  const Panel<N> panel(problem.a);
  int* const pivots = reinterpret_cast<int*>(panel.notes());
  for (int k = 0; k < panel.steps(); ++k) {
    N factors[kSlots];
    read_column(panel, k, k, factors);
    const int best = find_pivot<T>(panel, factors, k);
    const N pivot = panel.at(best, k), displaced = panel.at(k, k);
    if (threadIdx.x == 0) pivots[k] = best;
    if (size_of(pivot) == 0) record_failure(problem, k);
    TENON_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      if (panel.row_of(slot) == best) factors[slot] = displaced;
      // A division of 0 would take the slow path.
      if (size_of(pivot) != 0 && size_of(factors[slot]) != 0) factors[slot] = factors[slot] / pivot;
    }
    for (int j = k + 1 + panel.warp; j < panel.columns; j += panel.warps) {
      N column[kSlots];
      read_column(panel, j, k + 1, column);
      const N top = panel.at(best, j), moved = panel.at(k, j);
      __syncwarp();
      TENON_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        const int i = panel.row_of(slot);
        if (i < k || i >= panel.rows) continue;
        panel.at(i, j) = i == k ? top : (i == best ? moved : column[slot]) - factors[slot] * top;
      }
    }
    __syncthreads();
  }
  // Each column still lacks the exchanges from its own step on.
  for (int j = threadIdx.x; j < panel.steps(); j += blockDim.x) {
    *problem.steps.at<int32_t>(blockIdx.x, j) = problem.first + pivots[j] + 1;
    for (int k = j; k < panel.steps(); ++k) {
      const N moved = panel.at(k, j);
      panel.at(k, j) = panel.at(pivots[k], j);
      panel.at(pivots[k], j) = moved;
    }
  }
  __syncthreads();
  panel.store([&](int i, int j) {
    return i > j && size_of(panel.at(j, j)) != 0 ? panel.at(i, j) / panel.at(j, j) : panel.at(i, j);
  });
}

template <class T, bool kComplex, int kSlots>
__global__ void __launch_bounds__(kMostPanelThreads)
    factor_cholesky_panels(const __grid_constant__ Panels problem) {
  await_earlier_kernels();
  using N = Number<T, kComplex>;
  const Panel<N> panel(problem.a);
  int done = 0;
  for (; done < panel.steps(); ++done) {
    const int k = done;
    const T diagonal = panel.at(k, k).real;
    if (!(diagonal > 0)) {
      record_failure(problem, k);
      break;
    }
    N factors[kSlots];
    read_column(panel, k, k + 1, factors);
    const N inverse = N::of(1 / diagonal);
    TENON_UNROLL
    for (N& factor : factors) factor = factor * inverse;
    for (int j = k + 1 + panel.warp; j < panel.columns; j += panel.warps) {
      const N top = conjugate(panel.at(j, k));
      TENON_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        const int i = panel.row_of(slot);
        if (i >= j && i < panel.rows) panel.at(i, j) = panel.at(i, j) - factors[slot] * top;
      }
    }
    __syncthreads();
  }
  panel.store([&](int i, int j) {
    if (i < j) return N::of(0);
    if (j >= done) return panel.at(i, j);
    const T root = sqrt(panel.at(j, j).real);
    return i == j ? N::of(root) : divided(panel.at(i, j), root);
  });
}

/// Holds Householder's reflector for a column, with LAPACK's signs.
template <class T, class N>
struct Reflector {
  /// `below` has the elements under the diagonal.
  template <int kSlots>
  TENON_INLINE Reflector(N top, const N (&below)[kSlots]) {
    T scale = 0, squares = 0;
    TENON_UNROLL
    for (const N& each : below) scale = size_of(each) <= scale ? scale : size_of(each);
    scale = join_lanes(scale, [](T a, T b) { return a > b || a != a ? a : b; });
    if (scale == 0 && top.imag == 0) {
      diagonal = top;
      return;
    }
    // Dividing by the largest element keeps the squares in range.
    scale = most(scale, size_of(top));
    const auto square = [&](N each) {
      const N scaled = divided(each, scale);
      return (scaled * conjugate(scaled)).real;
    };
    TENON_UNROLL
    for (const N& each : below) squares += square(each);
    const T norm = scale * sqrt(total_of_lanes(squares) + square(top));
    diagonal = N::of(-copysign(norm, top.real));
    divisor = top - diagonal;
    tau = divided(diagonal - top, diagonal.real);
  }

  N diagonal, divisor = N::of(1), tau = N::of(0);
};

template <class T, bool kComplex, int kSlots>
__global__ void __launch_bounds__(kMostPanelThreads)
    factor_qr_panels(const __grid_constant__ Panels problem) {
  await_earlier_kernels();
  using N = Number<T, kComplex>;
  const Panel<N> panel(problem.a);
  N *const diagonals = panel.notes(), *const divisors = diagonals + panel.steps();
  for (int k = 0; k < panel.steps(); ++k) {
    N vector[kSlots];
    read_column(panel, k, k + 1, vector);
    const Reflector<T, N> reflector(panel.at(k, k), vector);
    if (threadIdx.x == 0) {
      diagonals[k] = reflector.diagonal;
      divisors[k] = reflector.divisor;
      *problem.steps.at<N>(blockIdx.x, k) = reflector.tau;
    }
    TENON_UNROLL
    for (int slot = 0; slot < kSlots; ++slot)
      vector[slot] = panel.row_of(slot) == k ? N::of(1) : vector[slot] / reflector.divisor;
    for (int j = k + 1 + panel.warp; j < panel.columns; j += panel.warps) {
      N column[kSlots], dot = N::of(0);
      read_column(panel, j, k, column);
      TENON_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) dot = dot + conjugate(vector[slot]) * column[slot];
      dot = conjugate(reflector.tau) * total_of_lanes(dot);
      TENON_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        const int i = panel.row_of(slot);
        if (i >= k && i < panel.rows) panel.at(i, j) = column[slot] - vector[slot] * dot;
      }
    }
    __syncthreads();
  }
  panel.store([&](int i, int j) {
    return i < j ? panel.at(i, j) : i == j ? diagonals[j] : panel.at(i, j) / divisors[j];
  });
}

}  // namespace tenon::kernel
