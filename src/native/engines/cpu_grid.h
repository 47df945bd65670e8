// The vector form of the portable grid sampler for its common float32 cases.
#pragma once

#include "native/portable/grid.h"

namespace tenon::native {

/// These take the linear and the cubic variants. The images must be contiguous, with fewer than
/// 2^31 elements in a channel.
void sample_grid_cpu(const kernel::Sampler& sampler, kernel::Sampler::Variant variant);
void sample_grid_backward_cpu(const kernel::GridSampleBackward& work,
                              kernel::Sampler::Variant variant);

}  // namespace tenon::native
