// The matrix product of integers, which no BLAS has.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Computes out = alpha * a * b + beta * out. It runs over the result's [batch, rows, columns].
struct IntegerProduct {
  TENON_PORTABLE_KERNEL(IntegerProduct, 3, kIntegerDtypes);

  View<3> a, b, out;
  int64_t alpha, beta;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    Acc<T> sum = 0;
    for (index_t k = 0; k < a.size(2); ++k) {
      sum += widen(*a.at<T>(at[0], at[1], k)) * widen(*b.at<T>(at[0], k, at[2]));
    }
    T* result = out.at<T>(at[0], at[1], at[2]);
    *result = cast<T>(sum * alpha + (beta == 0 ? 0 : widen(*result) * beta));
  }
};

}  // namespace tenon::kernel
