// A discrete Fourier transform, in the terms that its back ends share.
#pragma once

#include <tenon/tensor.h>

#include "core/small_vector.h"

namespace tenon {

/// Transforms `input` along distinct `dims`, which count from the front. If one of the tensors is
/// real, the other holds only the first n / 2 + 1 frequencies along the last of the `dims`. The
/// tensors are not empty or conjugated, and do not overlap.
struct Fft {
  const Tensor& signal() const { return input.is_complex() ? out : input; }

  Tensor input, out;
  Shape dims;
  bool is_inverse;  ///< This is true if `out` is real, and false if `input` is.
  double scale;     ///< Every result is multiplied by it.
};

}  // namespace tenon
