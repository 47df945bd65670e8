// What the losses and their gradients share.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

enum LossReduction { kNone, kMean, kSum };

inline void check_reduction(int64_t reduction) {
  TENON_CHECK(reduction >= kNone && reduction <= kSum,
              "expected a reduction of 0 (none), 1 (mean) or 2 (sum), got {}", reduction);
}

Tensor reduced(const Tensor& losses, int64_t reduction, ScalarType dtype);

inline int64_t class_dim(const Tensor& self) {
  TENON_CHECK(self.dim() > 0, "expected self to be [C] or [N, C, ...], got a scalar");
  return self.dim() == 1 ? 0 : 1;
}

/// The checked weight of each class, if any, in the compute dtype.
Tensor class_weights(const Tensor& self, const Tensor& weight);

/// The checked target in int64, with the shape of self less its classes.
Tensor class_targets(const Tensor& self, const Tensor& target);

}  // namespace tenon::native
