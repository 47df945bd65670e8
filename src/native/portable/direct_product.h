// Matrix products without a BLAS, which has none of integers and is slow for tiny matrices.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Computes out = alpha * a * b + beta * out. It runs over the result's [batch, rows, columns /
/// width].
struct DirectProduct {
  TENON_PORTABLE_KERNEL(DirectProduct, 3, kIntegerDtypes | dtype_set(kFloat, kDouble));
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {3}, {4}};

  View<3> a, b, out;
  /// Each factor is given for both kinds of dtype.
  struct Factor {
    int64_t whole;
    double real;

    template <class A>
    TENON_INLINE A as() const {
      return kIsFloating<A> ? static_cast<A>(real) : static_cast<A>(whole);
    }
  } alpha, beta;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant.width;
    A sums[kWidth] = {};
    for (index_t k = 0; k < a.size(2); ++k) {
      const A left = widen(*a.at<T>(at[0], at[1], k));
      const T* const right = b.at<T>(at[0], k, at[2] * kWidth);
      for (int i = 0; i < kWidth; ++i) sums[i] += left * widen(right[i * b.stride(2)]);
    }
    for (int i = 0; i < kWidth; ++i) {
      T* const result = out.at<T>(at[0], at[1], at[2] * kWidth + i);
      *result = cast<T>(sums[i] * alpha.as<A>() +
                        (beta.as<A>() == 0 ? 0 : widen(*result) * beta.as<A>()));
    }
  }
};

}  // namespace tenon::kernel
