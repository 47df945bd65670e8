// ATen's type promotion.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// Tensors with dimensions outrank 0-d tensors, which outrank numbers. A lower rank counts only
/// when its kind (bool, integer, floating, complex) is higher.
class Promotion {
 public:
  void add(const Tensor& tensor);
  void add(const Scalar& number);
  ScalarType result() const;

 private:
  void add(int rank, ScalarType dtype);

  std::optional<ScalarType> by_rank_[3];
};

}  // namespace tenon::native
