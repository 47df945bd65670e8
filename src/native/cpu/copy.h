// The pointwise engine's copies on the CPU.
#pragma once

#include "native/engines/loop.h"

namespace tenon::native {

/// Casts the elements at `source`, which is the loop's second operand, into `out`, its first.
void copy_cpu(const Loop& loop, const char* source, ScalarType source_dtype, const Tensor& out);

}  // namespace tenon::native
