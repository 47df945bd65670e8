// The meta function and the dispatch that every pointwise operator shares.
#pragma once

#include "native/dispatch/entry.h"
#include "native/engines/expression.h"

namespace tenon::native {

/// Holds an argument of a formula: a tensor, a number, or an absent optional, which reads as 0.
struct Operand {
  Operand() : present(false) {}
  Operand(const Tensor& tensor) : tensor(&tensor) {}
  Operand(const Scalar& number) : number(number) {}
  template <class T>
  requires std::is_arithmetic_v<T> Operand(T number) : number(number) {}

  static Operand optional(const Tensor& tensor) {
    return tensor.defined() ? Operand(tensor) : Operand();
  }
  template <class T>
  static Operand optional(const std::optional<T>& number) {
    return number ? Operand(*number) : Operand();
  }

  const Tensor* tensor = nullptr;
  Scalar number;
  bool present = true;
};

/// Promotes, broadcasts, allocates unless `given` says where to write, and evaluates.
Tensor run_pointwise(const Formula& formula, std::initializer_list<Operand> operands,
                     const Destination* given);

/// Returns the dtype that run_pointwise() casts these operands to.
ScalarType operand_dtype(const Formula& formula, ArrayRef<Operand> operands);

/// Returns the strides that ATen gives a result of `shape` computed from these tensors.
Shape pointwise_strides(IntArrayRef shape, ArrayRef<const Tensor*> tensors, bool has_numbers);

}  // namespace tenon::native
