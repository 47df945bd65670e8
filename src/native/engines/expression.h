// The pointwise engine applies formulas to tensors and numbers, in one pass over the output.
#pragma once

#include <tenon/tensor.h>

#include "native/engines/formula.h"
#include "native/engines/loop.h"

namespace tenon::native {

class Expression;

/// Refers to an input or an intermediate value of an expression.
struct Term {
  Expression* expression;
  uint8_t slot;  ///< Inputs count from 0, and nodes from Expression::kMaxInputs.

  /// Fills `out` with this value, the expression's last. The inputs broadcast to `out`, which may
  /// be one of them but must not overlap one otherwise.
  void write_to(const Tensor& out) const;
};

/// Inputs are cast to dtype() as they are loaded, and all arithmetic is in its compute dtype. The
/// value is that of the last node, or with no node a copy of the one input.
class Expression {
 public:
  static constexpr int kMaxInputs = 16;
  static constexpr int kMaxNodes = 16;

  struct Input {
    const Tensor* tensor;  ///< This is null for a number.
    Scalar number;
  };
  struct Node {
    const Formula* formula;
    uint8_t operands[kMaxArity];
  };

  explicit Expression(ScalarType dtype) : Expression(dtype, dtype) {}
  Expression(ScalarType dtype, ScalarType result) : dtype_(dtype), result_(result) {}
  Expression(const Expression&) = delete;
  Expression& operator=(const Expression&) = delete;

  /// Borrows the tensor.
  Term input(const Tensor& tensor);
  Term input(Tensor&&) = delete;
  /// A number keeps the precision of the compute dtype.
  Term input(const Scalar& number);
  Term apply(const Formula& formula, ArrayRef<Term> operands);

  /// Returns the last node's value, or with no node the first input.
  Term value() {
    return {this, static_cast<uint8_t>(nodes_.empty() ? 0 : kMaxInputs + nodes_.size() - 1)};
  }

  /// Returns the loop over `out`, which is not empty, and the inputs.
  Loop loop_over(const Tensor& out) const;

  /// Whether the dtype or an input tensor is complex.
  bool is_complex() const { return is_complex_; }
  ScalarType dtype() const { return dtype_; }
  ScalarType result() const { return result_; }
  ArrayRef<Input> inputs() const { return inputs_; }
  ArrayRef<Node> nodes() const { return nodes_; }

 private:
  ScalarType dtype_;
  ScalarType result_;
  bool is_complex_ = isComplexType(dtype_);
  SmallVector<Input, kMaxInputs> inputs_;
  SmallVector<Node, kMaxNodes> nodes_;
};

Term operator+(Term left, Term right);
Term operator-(Term left, Term right);
Term operator*(Term left, Term right);
Term operator/(Term left, Term right);
Term rsqrt(Term value);
Term relu(Term value);
Term exp(Term value);
Term tanh(Term value);
Term sigmoid(Term value);

// Term::write_to() chooses between these back ends.
void evaluate_complex(Expression& expression, const Tensor& out);
void evaluate_cpu(const Expression& expression, const Loop& loop, const Tensor& out);
void evaluate_cuda(const Expression& expression, const Loop& loop, const Tensor& out);
/// Writes the product of the expression's one or two inputs. Returns false, having written nothing,
/// unless they and `out` have its complex dtype and lie in dense lines.
bool try_complex_product_cpu(const Expression& expression, const Tensor& out);

inline constexpr int64_t kMaxSmallCount = 512;

/// Applies one formula to at most kMaxSmallCount elements of float32 or float64. Operand i is the
/// dense array at `addresses[i]`, or `numbers[i]` if that address is null.
void evaluate_small_cpu(const Formula& formula, ScalarType dtype, const void* const* addresses,
                        const double* numbers, void* out, int64_t count);

}  // namespace tenon::native
