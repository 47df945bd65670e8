// A linear layer of at most 16 rows on a GPU, whose time is that of reading the weight.
#pragma once

#include "core/problems/gemm.h"
#include "core/problems/quantized_weight.h"
#include "core/tensor_impl.h"

namespace tenon::native {

inline constexpr int64_t kMostThinRows = 16;

/// Describes out = activation(input * weight^T + bias + addend). If `gated`, the sum has twice the
/// columns of `out`, and its activated first half multiplies its second.
struct ThinProduct {
  Tensor out, input;
  Tensor weight;        ///< It must be constant, since the kernel reads it before earlier ones end.
  Tensor bias, addend;  ///< Either may be undefined. The addend is contiguous, as `out` is.
  Activation activation;
  bool gated;
  /// If this constant is defined, each row of the input first passes an RMS norm with this weight.
  Tensor norm_weight = {};
  double eps = 0;
  const QuantizedWeight* quantized = nullptr;  ///< If it is set, it takes the place of `weight`.
};

/// Returns false, having written nothing, if the kernel lacks the case.
bool try_thin_product_cuda(const ThinProduct& product);

}  // namespace tenon::native
