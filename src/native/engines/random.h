// Filling tensors from a generator's Philox stream.
#pragma once

#include <tenon/generator.h>
#include <tenon/tensor.h>

#include "native/portable/random.h"

namespace tenon::native {

using OptionalGenerator = std::optional<Generator>;

/// Takes the counters for `count` elements from a generator, or from the default one. While a CUDA
/// graph is captured, they are those that each replay advances.
kernel::Counters take_counters(const OptionalGenerator& generator, Device device, int64_t count,
                               int per_counter);

/// Fills `self` in the order of its memory. `parameters` has those of the distribution.
void fill_random(const Tensor& self, kernel::Distribution distribution, kernel::Random parameters,
                 const OptionalGenerator& generator);

/// This is the vector form of portable/random.h. Returns false, having written nothing, for a dtype
/// or a distribution that it lacks.
bool try_random_cpu(const kernel::Random& random, kernel::Distribution distribution,
                    ScalarType dtype);

}  // namespace tenon::native
