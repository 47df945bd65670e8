// An attention problem, in the terms that every back end takes.
#pragma once

#include "core/tensor_impl.h"

namespace tenon {

/// B is the batch, H the heads, L the queries and S the keys. No tensor is empty.
struct Attention {
  Tensor query;  ///< [B, H, L, D].
  Tensor key;    ///< [B, G, S, D], where G divides H.
  Tensor value;  ///< [B, G, S, E].
  Tensor mask;   ///< Expanded to [B, H, L, S], or undefined. Bool, or added to the scores.
  bool causal = false;
  double scale = 1;
  double dropout = 0;
  Tensor seed = {}, offset = {};  ///< For dropout: one int64 each, on the device.
  Tensor out = {};                ///< [B, H, L, E].
  Tensor logsumexp = {};  ///< Contiguous [B, H, L] in the compute dtype. Optional going forward.
};

/// `out` is given, and the others are filled. Only `mask`, which is contiguous, is optional.
struct AttentionGradients {
  Tensor out, query, key, value, mask;
};

/// Whether each row of the last dimension is dense, and starts at a multiple of 16 bytes.
inline bool has_aligned_rows(const Tensor& tensor) {
  const TensorImpl& fields = impl(tensor);
  int64_t steps = fields.sizes.back();
  for (size_t dim = 0; dim + 1 < fields.sizes.size(); ++dim)
    steps |= fields.sizes[dim] > 1 ? fields.strides[dim] : 0;
  return fields.strides.back() == 1 && steps * tensor.element_size() % 16 == 0 &&
         alignment_of(fields.data(), 16) == 16;
}

}  // namespace tenon
