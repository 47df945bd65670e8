// What fake quantisation and PT2E's operators share.
#pragma once

#include "native/engines/expression.h"
#include "native/engines/kernel_program.h"

namespace tenon::native {

/// Holds a parameter of a quantisation, which is a number or a tensor that broadcasts.
class AffineParameter {
 public:
  AffineParameter(const Scalar& number) : number_(number) {}
  AffineParameter(Tensor tensor) : tensor_(std::move(tensor)) {}

  /// The expression borrows this parameter. An undefined tensor counts as 0.
  Term in(Expression& expression) const {
    return tensor_.defined() ? expression.input(tensor_) : expression.input(number_);
  }

  KernelValue in(KernelProgram& program) const {
    return tensor_.defined() ? program.load(tensor_) : KernelValue(number_.toDouble());
  }

 private:
  Tensor tensor_;
  Scalar number_;
};

/// Returns a tensor of one element as a 0-d one.
inline Tensor single(const char* name, const Tensor& tensor) {
  TENON_CHECK(tensor.numel() == 1, "expected {} to have one element, got shape {}", name,
              tensor.sizes());
  return tensor.view(IntArrayRef());
}

/// Views a vector so that it broadcasts along one dimension of `input`.
inline Tensor along(const char* name, const Tensor& vector, const Tensor& input, int64_t axis) {
  if (!vector.defined()) return vector;
  axis = wrap_dim(axis, input.dim(), "axis");
  TENON_CHECK(input.dim() > 0 && vector.numel() == input.size(axis),
              "expected {} to have an element for each index of axis {} of shape {}, got shape {}",
              name, axis, input.sizes(), vector.sizes());
  Shape sizes(input.dim() - axis, 1);
  sizes[0] = vector.numel();
  return vector.reshape(sizes);
}

inline void check_quantized_range(int64_t quant_min, int64_t quant_max) {
  TENON_CHECK(quant_min <= quant_max, "expected quant_min to be at most quant_max, got {} and {}",
              quant_min, quant_max);
}

}  // namespace tenon::native
