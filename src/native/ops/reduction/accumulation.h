// The dtypes of operators that accumulate.
#pragma once

#include "native/dispatch/tensor_spec.h"

namespace tenon::native {

/// The dtype asked for, or that of self with integers and bool widened to int64.
inline ScalarType sum_dtype(const Tensor& self, std::optional<ScalarType> dtype) {
  return dtype.value_or(self.is_floating_point() ? self.scalar_type() : kLong);
}

/// `self` cast to `dtype`, unless loading it as it is gives the same values in the same arithmetic.
inline Tensor accumulable(const Tensor& self, ScalarType dtype) {
  const ScalarType own = self.scalar_type();
  const bool exact =
      promoteTypes(own, dtype) == dtype && compute_dtype(own) == compute_dtype(dtype);
  return exact ? self : self.to(dtype);
}

}  // namespace tenon::native
