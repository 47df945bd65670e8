// Attention for a compiled model, which knows more about its calls than one operator can.
#pragma once

#include "core/problems/attention.h"

namespace tenon::native {

/// Fills `out` of a problem without dropout, whose mask and extents need only broadcast. cuDNN
/// compiles for each shape, so it is left out unless `shape_repeats`.
void attend_into(Attention problem, bool shape_repeats);

}  // namespace tenon::native
