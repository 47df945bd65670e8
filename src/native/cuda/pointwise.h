// The source of the kernel that evaluates an expression.
#pragma once

#include "cuda/launch.h"
#include "native/expression.h"

namespace tenon::native {

/// As in pointwise.cu.
enum class Access { kDense, kRepeated, kStrided, kNumber, kFlat, kScattered };

/// All that the kernel depends on besides the expression's formulas and dtypes.
struct PointwiseShape {
  struct Operand {
    ScalarType dtype;
    Access access;
  };

  int rank;
  int width;
  int unroll;
  bool wide_index;
  SmallVector<Operand, Expression::kMaxInputs + 1> operands;  ///< The output, then the inputs.
};

cuda::KernelSource pointwise_source(const Expression& expression, const PointwiseShape& shape);

}  // namespace tenon::native
