// The dtypes of operators that accumulate.
#pragma once

#include "native/engines/reduction.h"

namespace tenon::native {

/// The dtype asked for, or that of self with integers and bool widened to int64.
inline ScalarType sum_dtype(const Tensor& self, std::optional<ScalarType> dtype) {
  return dtype.value_or(self.is_floating_point() ? self.scalar_type() : kLong);
}

/// `self` cast to `dtype`, unless loading it as it is gives the same values in the same arithmetic.
Tensor accumulable(const Tensor& self, ScalarType dtype);

}  // namespace tenon::native
