// What the losses and their gradients share.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

enum LossReduction { kNone, kMean, kSum };

inline void check_reduction(int64_t reduction) {
  TENON_CHECK(reduction >= kNone && reduction <= kSum,
              "expected a reduction of 0 (none), 1 (mean) or 2 (sum), got {}", reduction);
}

/// Returns the losses, their mean or their sum, as `reduction` says, in `dtype`.
Tensor reduced(const Tensor& losses, int64_t reduction, ScalarType dtype);

/// Returns the dimension of `self` that holds the classes.
inline int64_t class_dim(const Tensor& self) {
  TENON_CHECK(self.dim() > 0, "expected self to be [C] or [N, C, ...], got a scalar");
  return self.dim() == 1 ? 0 : 1;
}

/// Checks the optional weight of each class, and returns it in the compute dtype.
Tensor class_weights(const Tensor& self, const Tensor& weight);

/// Checks the target, and returns it as int64 in the shape of `self` without its class dimension.
Tensor class_targets(const Tensor& self, const Tensor& target);

}  // namespace tenon::native
