// The order in which pointwise work visits its operands.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

/// Dimensions run from the fastest in the output to the slowest. Those of size 1 are dropped and
/// neighbours that every operand walks evenly are merged, so dense operands have one dimension.
class Loop {
 public:
  /// The first operand is the output, which is not empty. A null one is a number, of stride 0.
  explicit Loop(ArrayRef<const Tensor*> operands);

  int rank() const { return static_cast<int>(sizes_.size()); }
  int64_t numel() const { return numel_; }
  int64_t size(int dim) const { return sizes_[dim]; }
  /// In elements.
  int64_t stride(int operand, int dim) const { return strides_[dim * operands_ + operand]; }

  /// The offset of the element that is visited `index`th.
  int64_t offset(int operand, int64_t index) const;
  /// One more than the largest offset of any operand. An input's strides may be negative.
  int64_t reach() const;
  /// The dimension beyond the first along which an operand is dense, or 0.
  int transposed_dim(int operand) const;

 private:
  void add_dim(int64_t size, ArrayRef<int64_t> strides);

  int operands_;
  int64_t numel_;
  Shape sizes_;
  SmallVector<int64_t, 32> strides_;
};

}  // namespace tenon::native
