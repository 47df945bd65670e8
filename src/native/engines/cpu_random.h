// The vector form of portable/random.h for its common cases.
#pragma once

#include "native/portable/random.h"

namespace tenon::native {

/// Fills a CPU tensor from the same counters as the portable kernel does. Returns false, having
/// written nothing, for a dtype or a distribution that it lacks.
bool try_random_cpu(const kernel::Random& random, kernel::Distribution distribution,
                    ScalarType dtype);

}  // namespace tenon::native
