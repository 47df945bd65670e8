// The dtypes of operators that accumulate.
#pragma once

#include "native/dispatch/tensor_spec.h"

namespace tenon::native {

/// Returns the dtype that was asked for, or else self's, with integers and bool widened to int64.
inline ScalarType sum_dtype(const Tensor& self, std::optional<ScalarType> dtype) {
  return dtype.value_or(is_floating_or_complex(self.scalar_type()) ? self.scalar_type() : kLong);
}

/// Returns `self` cast to `dtype`. It skips the cast if that would change neither the values nor
/// the compute dtype, since the reduction engine widens the elements as it loads them.
inline Tensor accumulable(const Tensor& self, ScalarType dtype) {
  const ScalarType own = self.scalar_type();
  const bool exact =
      promoteTypes(own, dtype) == dtype && compute_dtype(own) == compute_dtype(dtype);
  return exact ? self : self.to(dtype);
}

}  // namespace tenon::native
