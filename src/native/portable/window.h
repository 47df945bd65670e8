// A window that slides over an image, for convolution and pooling.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Each array is for D, H and W. A tap is one element of the window, and along a dimension that the
/// image lacks there is one tap.
struct Window {
  int size[3] = {1, 1, 1};
  int stride[3] = {1, 1, 1};
  int padding[3] = {0, 0, 0};
  int dilation[3] = {1, 1, 1};

  /// Returns the input position of a tap for the output at `position`. It may lie in the padding.
  TENON_INLINE index_t source(int dim, index_t position, index_t tap) const {
    return position * stride[dim] - padding[dim] + tap * dilation[dim];
  }
  TENON_INLINE int taps() const { return size[0] * size[1] * size[2]; }
};

/// Whether 0 <= position < size, which takes one unsigned comparison.
TENON_INLINE bool within(index_t position, index_t size) {
  using Unsigned = typename Choose<sizeof(index_t) == 4, uint32_t, uint64_t>::Type;
  return static_cast<Unsigned>(position) < static_cast<Unsigned>(size);
}

}  // namespace tenon::kernel
