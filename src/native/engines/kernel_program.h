// The kernel language: loads, formulas, reductions over rows and stores, run as one kernel on
// either device. This is softmax along dimension 1:
//
//   KernelProgram program(input, /*reduced=*/1 << 1);
//   const KernelValue x = program.load(input);
//   const KernelValue power = exp(x - row_max(x));
//   program.store(out, power / row_sum(power));
//   program.run();
#pragma once

#include <vector>

#include "native/engines/kernel_plan.h"
#include "native/engines/random.h"

namespace tenon::native {

class KernelProgram;

/// Refers to a value of a program, or holds a number that joins a program when it is used there. A
/// condition is 1 or 0.
class KernelValue {
 public:
  KernelValue(double number) : number_(number) {}

  /// Returns a number that belongs to this value's program, if it has one.
  KernelValue constant(double number) const;

  friend KernelValue operator+(KernelValue left, KernelValue right);
  friend KernelValue operator-(KernelValue left, KernelValue right);
  friend KernelValue operator*(KernelValue left, KernelValue right);
  friend KernelValue operator/(KernelValue left, KernelValue right);
  friend KernelValue operator<(KernelValue left, KernelValue right);
  friend KernelValue at_most(KernelValue left, KernelValue right);
  friend KernelValue equals(KernelValue left, KernelValue right);

  /// Returns left * right + addend, which the CPU computes in one step.
  friend KernelValue multiply_add(KernelValue left, KernelValue right, KernelValue addend);
  /// These are one step too. They return (value - center) * scale, and a * b + c * d + shift.
  friend KernelValue scaled_difference(KernelValue value, KernelValue center, KernelValue scale);
  friend KernelValue affine_pair(KernelValue a, KernelValue b, KernelValue c, KernelValue d,
                                 KernelValue shift);
  friend KernelValue select(KernelValue condition, KernelValue yes, KernelValue no);
  /// Returns the larger value, or NaN if either is NaN.
  friend KernelValue larger(KernelValue left, KernelValue right);
  friend KernelValue abs(KernelValue value);
  friend KernelValue exp(KernelValue value);
  friend KernelValue log(KernelValue value);
  friend KernelValue log1p(KernelValue value);
  friend KernelValue sqrt(KernelValue value);

  /// These reduce a value over each row. An empty row gives 0 and -inf.
  friend KernelValue row_sum(KernelValue value);
  friend KernelValue row_max(KernelValue value);

 private:
  friend KernelProgram;
  KernelValue(KernelProgram* program, uint8_t node) : program_(program), node_(node) {}

  KernelProgram* program_ = nullptr;
  uint8_t node_ = 0;
  double number_ = 0;
};

/// A program runs over the elements of a shape, to which all its tensors broadcast. A row is the
/// elements that differ only in the `reduced` dimensions. All values have one floating compute
/// dtype, and loads and stores cast.
class KernelProgram {
 public:
  KernelProgram(IntArrayRef shape, uint64_t reduced, ScalarType dtype, Device device);
  /// Takes the shape, the compute dtype and the device from a floating tensor.
  explicit KernelProgram(const Tensor& like, uint64_t reduced = 0)
      : KernelProgram(like.sizes(), reduced, like.scalar_type(), like.device()) {}
  KernelProgram(const KernelProgram&) = delete;
  KernelProgram& operator=(const KernelProgram&) = delete;

  /// A 0-d tensor on the CPU counts as a number, so it goes with any device.
  KernelValue load(const Tensor& tensor);
  KernelValue constant(double number);

  /// Returns uniform values in [0, 1), or standard normal or exponential ones. They are those that
  /// would fill a tensor of the compute dtype that is laid out like `model`. A program draws at
  /// most once.
  KernelValue draw(kernel::Distribution distribution, const Tensor& model,
                   const OptionalGenerator& generator);

  /// Applies any formula of the YAML file. At least one operand must belong to a program.
  static KernelValue apply(const Formula& formula, ArrayRef<KernelValue> operands);
  static KernelValue reduce(KernelNode::Kind kind, KernelValue value);

  /// `out` has the program's shape, or for a per-row value that shape with the reduced sizes 1. It
  /// must not overlap an input, except that a program's only output may be exactly one of them. So
  /// may the two parts of a complex output.
  void store(const Tensor& out, KernelValue value);
  /// Stores the sum over all the rows of a value that depends on no reduction. `out` has the
  /// program's reduced sizes, and the others are 1 or absent.
  void store_totals(const Tensor& out, KernelValue value);

  /// Returns the number of elements in a row.
  double row_length() const;

  /// Returns what run() hands to a back end. It borrows this program.
  KernelPlan plan() const;

  /// Runs the program. The order of its sums depends on the sizes and strides but not on the number
  /// of threads, so the results repeat.
  void run() const;

 private:
  KernelValue add(KernelNode node);
  uint8_t node_of(KernelValue value);
  uint8_t add_tensor(const Tensor& tensor);
  /// Whether any reduced dimension satisfies `holds(size, stride)` in a tensor.
  bool any_reduced_dim(const Tensor& tensor, bool (*holds)(int64_t, int64_t)) const;

  /// Runs the totals, or all the other stores, as a program of their own.
  void run_part(bool totals) const;

  Shape shape_;
  uint64_t reduced_;
  ScalarType dtype_;
  Device device_;
  std::vector<Tensor> tensors_;
  KernelDraw draw_;
  SmallVector<KernelNode, 24> nodes_;
  SmallVector<KernelStore, 4> stores_;
};

}  // namespace tenon::native
