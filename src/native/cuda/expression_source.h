// Turns an expression into the source, the cache key and the parameters of a CUDA kernel.
#pragma once

#include "core/lru_cache.h"
#include "cuda/launch.h"
#include "native/cuda/pointwise.h"
#include "native/engines/expression.h"
#include "native/engines/loop.h"

namespace tenon::native {

using kernel::Access;

/// Holds everything that a kernel is specialised on, besides the expression's formulas and dtypes.
struct PointwiseShape {
  struct Operand {
    ScalarType dtype;
    Access access;
  };

  int rank;
  int width;   ///< A vector has this many elements.
  int unroll;  ///< A thread takes this many vectors.
  bool wide_index;
  SmallVector<Operand, Expression::kMaxInputs + 1> operands;  ///< The output comes first.
};

/// Describes an expression over a loop in the form that a kernel takes.
struct PointwiseLaunch {
  /// Chooses the largest width for which no vector straddles the end of the fastest dimension.
  /// With `takes_any_layout`, the kernel is the same for all sizes and strides of up to four
  /// dimensions.
  PointwiseLaunch(const Expression& expression, const Loop& loop, const Tensor& out,
                  bool takes_any_layout = false);

  PointwiseShape shape;
  CacheKey words;  ///< These are the kernel's parameter, laid out as a kernel::Loop.
};

/// The key's first word is 0, which stands for the kernel `pointwise`. Other kernels replace it.
CacheKey key_of(const Expression& expression, const PointwiseShape& shape);

/// Returns the source of a kernel whose template arguments are `before`, the expression, the rank,
/// the width, `after`, and the operands.
cuda::KernelSource expression_source(const char* kernel, const std::string& before,
                                     const std::string& after, const Expression& expression,
                                     const PointwiseShape& shape);

cuda::KernelSource pointwise_source(const Expression& expression, const PointwiseShape& shape);

}  // namespace tenon::native
