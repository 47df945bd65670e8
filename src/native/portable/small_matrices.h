// Factorisations of tiny real matrices, in which one thread keeps a whole matrix in its registers.
// Each kernel runs over the batch, and its variant is the number of rows.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

struct MatrixSize {
  int n;
};

template <class T>
TENON_INLINE void swap_if(bool condition, T& a, T& b) {
  const T first = a;
  a = condition ? b : a;
  b = condition ? first : b;
}

template <class T, int kN>
struct Square {
  /// With `mirrors`, only the lower triangle is read, and it serves as the upper one too.
  TENON_INLINE void load(const View<3>& view, index_t batch, bool mirrors) {
    TENON_UNROLL
    for (int i = 0; i < kN * kN; ++i) {
      const int row = i / kN, column = i % kN;
      at[row][column] = mirrors && column > row ? *view.at<T>(batch, column, row)
                                                : *view.at<T>(batch, row, column);
    }
  }

  TENON_INLINE void store(const View<3>& view, index_t batch) const {
    if (view.data == nullptr) return;
    TENON_UNROLL
    for (int i = 0; i < kN * kN; ++i) *view.at<T>(batch, i % kN, i / kN) = at[i % kN][i / kN];
  }

  T at[kN][kN];
};

/// Factors `a` with LAPACK's pivoting. If `x` is defined, it also solves a x = b, where an
/// undefined `b` is the identity. `lu` and `pivots` may be undefined.
struct SmallLu {
  TENON_PORTABLE_KERNEL(SmallLu, 1, dtype_set(kFloat, kDouble));
  using Variant = MatrixSize;
  static constexpr Variant kVariants[] = {{2}, {3}, {4}};

  View<3> a, lu, b, x;
  View<2> pivots;
  View<1> info;

  template <class T, Variant kSize>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kN = kSize.n;
    Square<T, kN> m;
    m.load(a, at[0], /*mirrors=*/false);
    int order[kN], failure = 0;
    TENON_UNROLL
    for (int k = 0; k < kN; ++k) order[k] = k;
    TENON_UNROLL
    for (int k = 0; k < kN; ++k) {
      int best = k;
      T largest = abs(m.at[k][k]);
      TENON_UNROLL
      for (int i = k + 1; i < kN; ++i) {
        best = abs(m.at[i][k]) > largest ? i : best;
        largest = most(largest, abs(m.at[i][k]));
      }
      if (pivots.data != nullptr) *pivots.at<int32_t>(at[0], k) = best + 1;
      TENON_UNROLL
      for (int i = k + 1; i < kN; ++i) {
        swap_if(i == best, order[k], order[i]);
        TENON_UNROLL
        for (int j = 0; j < kN; ++j) swap_if(i == best, m.at[k][j], m.at[i][j]);
      }
      if (largest == 0 && failure == 0) failure = k + 1;
      TENON_UNROLL
      for (int i = k + 1; i < kN; ++i) {
        if (largest != 0) m.at[i][k] /= m.at[k][k];
        TENON_UNROLL
        for (int j = k + 1; j < kN; ++j) m.at[i][j] -= m.at[i][k] * m.at[k][j];
      }
    }
    *info.at<int32_t>(at[0]) = failure;
    m.store(lu, at[0]);
    for (index_t column = 0; x.data != nullptr && column < x.size(2); ++column)
      solve(m, order, at[0], column);
  }

  template <class T, int kN>
  TENON_INLINE void solve(const Square<T, kN>& m, const int* order, index_t batch,
                          index_t column) const {
    T y[kN];
    TENON_UNROLL
    for (int i = 0; i < kN; ++i) {
      y[i] = b.data != nullptr ? *b.at<T>(batch, order[i], column) : T(order[i] == column);
      TENON_UNROLL
      for (int j = 0; j < i; ++j) y[i] -= m.at[i][j] * y[j];
    }
    TENON_UNROLL
    for (int i = kN - 1; i >= 0; --i) {
      TENON_UNROLL
      for (int j = i + 1; j < kN; ++j) y[i] -= m.at[i][j] * y[j];
      *x.at<T>(batch, i, column) = y[i] /= m.at[i][i];
    }
  }
};

/// Reads the lower triangle of `a`, and writes the lower factor with zeros above it.
struct SmallCholesky {
  TENON_PORTABLE_KERNEL(SmallCholesky, 1, dtype_set(kFloat, kDouble));
  using Variant = MatrixSize;
  static constexpr Variant kVariants[] = {{2}, {3}, {4}};

  View<3> a, factor;
  View<1> info;

  template <class T, Variant kSize>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kN = kSize.n;
    Square<T, kN> m;
    m.load(a, at[0], /*mirrors=*/true);
    int failure = 0;
    TENON_UNROLL
    for (int k = 0; k < kN; ++k) {
      if (!(m.at[k][k] > 0) && failure == 0) failure = k + 1;
      m.at[k][k] = sqrt(m.at[k][k]);
      TENON_UNROLL
      for (int i = k + 1; i < kN; ++i) {
        m.at[k][i] = 0;
        m.at[i][k] /= m.at[k][k];
        TENON_UNROLL
        for (int j = k + 1; j <= i; ++j) m.at[i][j] -= m.at[i][k] * m.at[j][k];
      }
    }
    *info.at<int32_t>(at[0]) = failure;
    m.store(factor, at[0]);
  }
};

/// Finds the eigenvalues of the lower triangle of `a`, in rising order, by Jacobi's rotations.
/// `vectors` may be undefined. An element that is not finite gives an `info` of 1.
struct SmallEigh {
  TENON_PORTABLE_KERNEL(SmallEigh, 1, dtype_set(kFloat, kDouble));
  using Variant = MatrixSize;
  static constexpr Variant kVariants[] = {{2}, {3}, {4}};

  View<3> a, vectors;
  View<2> values;
  View<1> info;

  /// Makes the element (p, q) zero. Returns false if it was negligible already.
  template <class T, int kN>
  static TENON_INLINE bool rotate(Square<T, kN>& m, Square<T, kN>& v, int p, int q) {
    constexpr T kNegligible = sizeof(T) == 4 ? 0x1p-26 : 0x1p-55;
    const T off = m.at[p][q];
    if (!(abs(off) > kNegligible * most(abs(m.at[p][p]), abs(m.at[q][q])))) return false;
    const T ratio = (m.at[q][q] / 2 - m.at[p][p] / 2) / off;
    const T t = copysign(1 / (abs(ratio) + sqrt(ratio * ratio + 1)), ratio);
    const T cosine = 1 / sqrt(t * t + 1), sine = t * cosine;
    m.at[p][p] -= t * off;
    m.at[q][q] += t * off;
    m.at[p][q] = m.at[q][p] = 0;
    TENON_UNROLL
    for (int i = 0; i < kN; ++i) {
      const T x = m.at[i][p], y = m.at[i][q], first = v.at[i][p], second = v.at[i][q];
      v.at[i][p] = cosine * first - sine * second;
      v.at[i][q] = sine * first + cosine * second;
      if (i == p || i == q) continue;
      m.at[i][p] = m.at[p][i] = cosine * x - sine * y;
      m.at[i][q] = m.at[q][i] = sine * x + cosine * y;
    }
    return true;
  }

  template <class T, Variant kSize>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kN = kSize.n, kMostSweeps = 30;
    Square<T, kN> m, v;
    m.load(a, at[0], /*mirrors=*/true);
    bool is_finite = true;
    TENON_UNROLL
    for (int i = 0; i < kN * kN; ++i) {
      v.at[i / kN][i % kN] = T(i / kN == i % kN);
      is_finite &= abs(m.at[i / kN][i % kN]) < infinity();
    }
    *info.at<int32_t>(at[0]) = is_finite ? 0 : 1;
    bool rotated = is_finite;
    TENON_KEEP_LOOP
    for (int sweep = 0; rotated && sweep < kMostSweeps; ++sweep) {
      rotated = false;
      TENON_UNROLL
      for (int p = 0; p < kN; ++p) {
        TENON_UNROLL
        for (int q = p + 1; q < kN; ++q) rotated |= rotate(m, v, p, q);
      }
    }
    TENON_UNROLL
    for (int p = 0; p < kN; ++p) {
      TENON_UNROLL
      for (int q = p + 1; q < kN; ++q) {
        const bool is_less = m.at[q][q] < m.at[p][p];
        swap_if(is_less, m.at[p][p], m.at[q][q]);
        TENON_UNROLL
        for (int i = 0; i < kN; ++i) swap_if(is_less, v.at[i][p], v.at[i][q]);
      }
      *values.at<T>(at[0], p) = m.at[p][p];
    }
    v.store(vectors, at[0]);
  }
};

/// Turns LAPACK's exchanges of rows into the order that they leave. It skips any out of range.
struct OrderOfRows {
  TENON_PORTABLE_KERNEL(OrderOfRows, 1, dtype_set(kLong));
  View<2> pivots, order;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    T* const rows = order.at<T>(at[0]);
    for (index_t i = 0; i < order.size(1); ++i) rows[i] = i;
    for (index_t i = 0; i < pivots.size(1); ++i) {
      const int32_t pivot = *pivots.at<int32_t>(at[0], i);
      if (pivot >= 1 && pivot <= order.size(1)) swap_if(true, rows[i], rows[pivot - 1]);
    }
  }
};

}  // namespace tenon::kernel
