// The compiled formulas.
#pragma once

#include "native/engines/formula.h"

namespace tenon::native {

/// Applies a formula to dense operands. For floats it reads and writes on to a multiple of
/// kMaxLanes elements. `out` may be an operand. It fetches as many elements at `later` into the
/// cache as it goes.
///
/// For floats, `repeated` may have a bit for each operand that is the same throughout. Only the
/// first kMaxLanes elements of such an operand are read, so it must not be `out`.
using BlockFunction = void (*)(const void* const* operands, unsigned repeated, void* out,
                               int64_t count, const void* later);

/// `compute` is a compute dtype, int32 or bool. For bool, the result is null unless an operator
/// with this formula takes bools.
BlockFunction block_function(const Formula& formula, ScalarType compute);

}  // namespace tenon::native
