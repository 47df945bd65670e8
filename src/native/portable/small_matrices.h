// Factorisations of tiny real matrices, in which one thread keeps a whole matrix in its registers.
// Each kernel runs over the batch, and its variant is the number of rows.
#pragma once

#include "native/portable/base.h"

// A matrix stays in registers only if its loops are unrolled, so the CPU's compiler must do so too.
#ifdef __CUDACC_RTC__
#define TENON_UNROLL_ALWAYS TENON_UNROLL
#else
#define TENON_UNROLL_ALWAYS _Pragma("GCC unroll 16")
#include "core/os/vectors.h"
#endif

namespace tenon::kernel {

struct MatrixSize {
  int n;
};

template <class Condition, class T>
TENON_INLINE void swap_if(Condition condition, T& a, T& b) {
  const T first = a;
  a = condition ? b : a;
  b = condition ? first : b;
}

/// A CPU would mispredict the pivots, so it factors this many matrices in the lanes of vectors.
inline constexpr int kMatricesOnCpu = 4;

#ifdef __CUDACC_RTC__
template <class T>
struct Lanes {
  using Type = T;
  static constexpr int kCount = 1;
};
#else
template <class T>
using Lanes = BaselineVector<T>;
#endif

template <class T, int kN>
struct Square {
  /// Only the lower triangle is read, and it serves as the upper one too.
  TENON_INLINE void load(const View<3>& view, index_t batch) {
    TENON_UNROLL_ALWAYS
    for (int i = 0; i < kN * kN; ++i) {
      const int row = i / kN, column = i % kN;
      at[row][column] = *view.at<T>(batch, most(row, column), least(row, column));
    }
  }

  TENON_INLINE void store(const View<3>& view, index_t batch) const {
    if (view.data == nullptr) return;
    TENON_UNROLL_ALWAYS
    for (int i = 0; i < kN * kN; ++i) *view.at<T>(batch, i % kN, i / kN) = at[i % kN][i / kN];
  }

  T at[kN][kN];
};

/// Names the matrices that the lanes of a vector hold. Lanes past the end repeat the last one.
template <class T>
struct MatrixLanes {
  using V = typename Lanes<T>::Type;
  static constexpr int kCount = Lanes<T>::kCount;

  TENON_INLINE MatrixLanes(index_t first, index_t count) {
    for (int i = 0; i < kCount; ++i) batch[i] = least<index_t>(first + i, count - 1);
  }

  static TENON_INLINE V all(int value) { return V{} + static_cast<T>(value); }
  static TENON_INLINE T lane(const V& values, int i) {
    return reinterpret_cast<const T*>(&values)[i];
  }

  /// read(i) returns the value of lane i.
  template <class Read>
  static TENON_INLINE V gather(Read read) {
    if constexpr (kCount == 4)
      return V{read(0), read(1), read(2), read(3)};
    else if constexpr (kCount == 2)
      return V{read(0), read(1)};
    else
      return read(0);
  }

  /// Does nothing if the view is undefined.
  template <class Element, int kRank, class... Index>
  TENON_INLINE void store(const View<kRank>& view, V values, Index... at) const {
    if (view.data == nullptr) return;
    TENON_UNROLL_ALWAYS
    for (int i = 0; i < kCount; ++i)
      *view.template at<Element>(batch[i], at...) = static_cast<Element>(lane(values, i));
  }

  index_t batch[kCount];
};

/// Factors `a` with LAPACK's pivoting. If `x` is defined, it also solves a x = b, where an
/// undefined `b` is the identity. `lu`, `pivots` and `determinants` may be undefined. Each index
/// takes `group` matrices, which is 1 on a GPU.
struct SmallLu {
  TENON_PORTABLE_KERNEL(SmallLu, 1, dtype_set(kFloat, kDouble));
  using Variant = MatrixSize;
  static constexpr Variant kVariants[] = {{2}, {3}, {4}};

  View<3> a, lu, b, x;
  View<2> pivots;
  View<1> info, determinants;
  int group;

  template <class T, Variant kSize>
  TENON_INLINE void run(const index_t* at) const {
    for (int i = 0; i < group; i += Lanes<T>::kCount)
      factor<T, kSize.n>(MatrixLanes<T>(at[0] * group + i, a.size(0)));
  }

  // Row numbers are held as floats too, so that one kind of vector serves.
  template <class T, int kN>
  TENON_INLINE void factor(const MatrixLanes<T>& lanes) const {
    using V = typename Lanes<T>::Type;
    const V zero = lanes.all(0), one = lanes.all(1);
    V m[kN][kN], order[kN], failure = zero, product = one;
    TENON_UNROLL_ALWAYS
    for (int i = 0; i < kN; ++i) {
      order[i] = lanes.all(i);
      TENON_UNROLL_ALWAYS
      for (int j = 0; j < kN; ++j)
        m[i][j] = lanes.gather([&](int lane) { return *a.at<T>(lanes.batch[lane], i, j); });
    }
    TENON_UNROLL_ALWAYS
    for (int k = 0; k < kN; ++k) {
      V best = lanes.all(k), largest = m[k][k] < zero ? -m[k][k] : m[k][k];
      TENON_UNROLL_ALWAYS
      for (int i = k + 1; i < kN; ++i) {
        const V size = m[i][k] < zero ? -m[i][k] : m[i][k];
        best = size > largest ? lanes.all(i) : best;
        largest = size > largest ? size : largest;
      }
      lanes.template store<int32_t>(pivots, best + one, k);
      TENON_UNROLL_ALWAYS
      for (int i = k + 1; i < kN; ++i) {
        swap_if(best == lanes.all(i), order[k], order[i]);
        TENON_UNROLL_ALWAYS
        for (int j = 0; j < kN; ++j) swap_if(best == lanes.all(i), m[k][j], m[i][j]);
      }
      product *= best == lanes.all(k) ? m[k][k] : -m[k][k];
      failure = ((largest == zero) & (failure == zero)) ? lanes.all(k + 1) : failure;
      TENON_UNROLL_ALWAYS
      for (int i = k + 1; i < kN; ++i) {
        m[i][k] /= largest == zero ? one : m[k][k];
        TENON_UNROLL_ALWAYS
        for (int j = k + 1; j < kN; ++j) m[i][j] -= m[i][k] * m[k][j];
      }
    }
    lanes.template store<int32_t>(info, failure);
    lanes.template store<T>(determinants, product);
    if (lu.data != nullptr) {
      TENON_UNROLL_ALWAYS
      for (int i = 0; i < kN * kN; ++i)
        lanes.template store<T>(lu, m[i % kN][i / kN], i % kN, i / kN);
    }
    for (index_t column = 0; x.data != nullptr && column < x.size(2); ++column)
      solve(lanes, m, order, column);
  }

  template <class T, class V, int kN>
  TENON_INLINE void solve(const MatrixLanes<T>& lanes, const V (&m)[kN][kN], const V* order,
                          index_t column) const {
    V y[kN];
    TENON_UNROLL_ALWAYS
    for (int i = 0; i < kN; ++i) {
      if (b.data == nullptr) {
        y[i] = order[i] == lanes.all(column) ? lanes.all(1) : lanes.all(0);
      } else {
        y[i] = lanes.gather([&](int lane) {
          return *b.at<T>(lanes.batch[lane], static_cast<int>(lanes.lane(order[i], lane)), column);
        });
      }
      TENON_UNROLL_ALWAYS
      for (int j = 0; j < i; ++j) y[i] -= m[i][j] * y[j];
    }
    TENON_UNROLL_ALWAYS
    for (int i = kN - 1; i >= 0; --i) {
      TENON_UNROLL_ALWAYS
      for (int j = i + 1; j < kN; ++j) y[i] -= m[i][j] * y[j];
      y[i] /= m[i][i];
      lanes.template store<T>(x, y[i], i, column);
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
    m.load(a, at[0]);
    int failure = 0;
    TENON_UNROLL_ALWAYS
    for (int k = 0; k < kN; ++k) {
      if (!(m.at[k][k] > 0) && failure == 0) failure = k + 1;
      m.at[k][k] = sqrt(m.at[k][k]);
      TENON_UNROLL_ALWAYS
      for (int i = k + 1; i < kN; ++i) {
        m.at[k][i] = 0;
        m.at[i][k] /= m.at[k][k];
        TENON_UNROLL_ALWAYS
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
    TENON_UNROLL_ALWAYS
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
    m.load(a, at[0]);
    bool is_finite = true;
    TENON_UNROLL_ALWAYS
    for (int i = 0; i < kN * kN; ++i) {
      v.at[i / kN][i % kN] = T(i / kN == i % kN);
      is_finite &= abs(m.at[i / kN][i % kN]) < infinity();
    }
    *info.at<int32_t>(at[0]) = is_finite ? 0 : 1;
    bool rotated = is_finite;
    TENON_KEEP_LOOP
    for (int sweep = 0; rotated && sweep < kMostSweeps; ++sweep) {
      rotated = false;
      TENON_UNROLL_ALWAYS
      for (int p = 0; p < kN; ++p) {
        TENON_UNROLL_ALWAYS
        for (int q = p + 1; q < kN; ++q) rotated |= rotate(m, v, p, q);
      }
    }
    TENON_UNROLL_ALWAYS
    for (int p = 0; p < kN; ++p) {
      TENON_UNROLL_ALWAYS
      for (int q = p + 1; q < kN; ++q) {
        const bool is_less = m.at[q][q] < m.at[p][p];
        swap_if(is_less, m.at[p][p], m.at[q][q]);
        TENON_UNROLL_ALWAYS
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
