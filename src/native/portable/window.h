// A window that slides over an image, for convolution and pooling.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// For D, H and W. A dimension that the image lacks has a window of one tap.
struct Window {
  int size[3] = {1, 1, 1};
  int stride[3] = {1, 1, 1};
  int padding[3] = {0, 0, 0};
  int dilation[3] = {1, 1, 1};

  /// Where a tap of the window at `position` falls in the input, which may be outside it.
  TENON_INLINE index_t source(int dim, index_t position, index_t tap) const {
    return position * stride[dim] - padding[dim] + tap * dilation[dim];
  }
  TENON_INLINE int taps() const { return size[0] * size[1] * size[2]; }
};

TENON_INLINE bool within(index_t position, index_t size) {
  using Unsigned = typename Choose<sizeof(index_t) == 4, uint32_t, uint64_t>::Type;
  return static_cast<Unsigned>(position) < static_cast<Unsigned>(size);
}

}  // namespace tenon::kernel
