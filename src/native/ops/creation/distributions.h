// What dropout shares with the distributions.
#pragma once

namespace tenon::native {

/// Throws unless `p` is in [0, 1].
void check_probability(double p);

}  // namespace tenon::native
