// Splitting floats into a mantissa and an exponent.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// The three tensors are dense, and laid out alike.
struct SplitExponents {
  TENON_PORTABLE_KERNEL(SplitExponents, 1, kFloatingDtypes);
  const void* values;
  void *mantissas, *exponents;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    int exponent = 0;
    const Acc<T> value = widen(static_cast<const T*>(values)[at[0]]);
    static_cast<T*>(mantissas)[at[0]] = cast<T>(frexp(value, &exponent));
    static_cast<int32_t*>(exponents)[at[0]] = abs(value) < infinity() ? exponent : 0;
  }
};

}  // namespace tenon::kernel
