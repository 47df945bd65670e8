// What pointwise.cu and computed_rows.cu share with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kPointwiseThreads = 128;

/// How a kernel reads an operand along the loop's fastest dimension. The last two are for vectors
/// that may straddle the end of that dimension.
enum class Access {
  kDense,      ///< The stride is 1, so the load is vectorised.
  kRepeated,   ///< The stride is 0, so one element is broadcast.
  kStrided,    ///< Each element takes a load of its own.
  kNumber,     ///< The value is among the kernel's parameters.
  kFlat,       ///< The operand is contiguous through all the dimensions, so the load is vectorised.
  kScattered,  ///< Each element takes a load of its own, from one of two rows.
};

}  // namespace tenon::kernel
