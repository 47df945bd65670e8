// What the factories of this folder share.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// Returns `options`, with `dtype` filled in if they name none.
inline TensorOptions with_default(TensorOptions options, ScalarType dtype) {
  return TensorOptions(dtype).merge_in(options);
}

}  // namespace tenon::native
