// The source of the kernel that evaluates an expression.
#pragma once

#include "core/lru_cache.h"
#include "cuda/launch.h"
#include "native/engines/expression.h"
#include "native/engines/loop.h"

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

/// An expression over a loop, as a kernel takes it.
struct PointwiseLaunch {
  /// The width is the widest that keeps each pack within the fastest dimension.
  PointwiseLaunch(const Expression& expression, const Loop& loop, const Tensor& out);

  PointwiseShape shape;
  CacheKey words;  ///< Laid out as kernel::Loop.
};

CacheKey key_of(const Expression& expression, const PointwiseShape& shape);

/// The source of a kernel whose template arguments are `before`, the expression, the rank and the
/// width, `after`, and the operands.
cuda::KernelSource expression_source(const char* kernel, const std::string& before,
                                     const std::string& after, const Expression& expression,
                                     const PointwiseShape& shape);

cuda::KernelSource pointwise_source(const Expression& expression, const PointwiseShape& shape);

}  // namespace tenon::native
