// The reduction engine: any dimensions of any strided tensor, on either device.
#pragma once

#include "native/dispatch/tensor_spec.h"

namespace tenon::kernel {
struct Reduction;
}

namespace tenon::native {

/// Names a struct of portable/reducers.h, which says what its two results are. Those from kMoments
/// on are for floating dtypes alone.
enum class Reducer {
  kSum,
  kProduct,
  kExclusiveOr,  ///< It takes int64 alone.
  kMax,
  kMin,
  kBounds,
  kCountNonzero,
  kArgMax,
  kArgMin,
  kMoments,
  kDeviation,
  kTwoNorm,
  kNorm,
  kCenteredDot,
};

struct ReduceOptions {
  double parameter = 1;
  Tensor partner = {};  ///< It has the input's sizes and dtype.
  Tensor centers = {};  ///< These are laid out like the results, in the input's compute dtype.
};

/// Reduces the dimensions in `mask`. The results are contiguous or undefined, of any dtype, and
/// have one element for each kept position.
void reduce(Reducer reducer, const Tensor& input, uint64_t mask, const Tensor& first,
            const Tensor& second = {}, const ReduceOptions& options = {});

// reduce() chooses between these back ends.
void reduce_cpu(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction);
void reduce_cuda(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction);

/// Returns the mask of `dims`. No list, or an empty one, means every dimension.
uint64_t reduction_mask(OptionalIntArrayRef dims, int64_t rank);

Shape reduced_shape(IntArrayRef sizes, uint64_t mask, bool keepdim);

/// Returns the number of elements that go into each result.
int64_t reduced_length(IntArrayRef sizes, uint64_t mask);

}  // namespace tenon::native
