// An attention problem, in the terms that every back end takes.
#pragma once

#include "core/tensor_impl.h"

namespace tenon {

/// B is the batch, H the heads, L the queries and S the keys. No tensor is empty.
struct Attention {
  Tensor query;  ///< It is [B, H, L, D].
  Tensor key;    ///< It is [B, G, S, D], where G divides H.
  Tensor value;  ///< It is [B, G, S, E].
  /// The mask is undefined, or is expanded to [B, H, L, S]. A bool mask selects scores, and any
  /// other is added to them.
  Tensor mask;
  bool causal = false;
  double scale = 1;
  double dropout = 0;
  Tensor seed = {}, offset = {};  ///< Dropout reads these. Each is one int64 on the device.
  Tensor out = {};                ///< It is [B, H, L, E].
  /// It is contiguous [B, H, L] in the compute dtype. The forward pass may leave it undefined.
  Tensor logsumexp = {};
  /// It is undefined, or is int32 [B, H, L, 3] with the kernel::Extent of each row of the mask.
  Tensor extents = {};
};

/// The caller gives the gradient `out`, and the back end fills the others. Only `mask`, which is
/// contiguous, may be undefined.
struct AttentionGradients {
  Tensor out, query, key, value, mask;
};

}  // namespace tenon
