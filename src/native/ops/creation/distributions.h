// What dropout shares with the distributions.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// Returns uniform values in [0, 1), laid out like `self`, in float32 or, if self has it, float64.
Tensor uniform_like(const Tensor& self, const std::optional<Generator>& generator);

/// Throws unless `p` is in [0, 1].
void check_probability(double p);

}  // namespace tenon::native
