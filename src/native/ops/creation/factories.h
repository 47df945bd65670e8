// What factories in other files share.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// `options`, with `dtype` unless they name one.
inline TensorOptions with_default(TensorOptions options, ScalarType dtype) {
  return TensorOptions(dtype).merge_in(options);
}

}  // namespace tenon::native
