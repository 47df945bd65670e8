// Highway kernels for the common float32 cases of the portable grid sampler.
#pragma once

namespace tenon::kernel {
struct Sampler;
struct GridSampleBackward;
}  // namespace tenon::kernel

namespace tenon::native {

/// These sample bilinearly in 2-d. The images must be contiguous, with fewer than 2^31 elements in
/// a plane.
void sample_grid_cpu(const kernel::Sampler& sampler);
void sample_grid_backward_cpu(const kernel::GridSampleBackward& work);

}  // namespace tenon::native
