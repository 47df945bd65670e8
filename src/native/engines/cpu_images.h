// Highway kernels for the common float32 cases of the portable image kernels.
#pragma once

namespace tenon::kernel {
struct Pool;
struct Interpolate;
struct Sampler;
struct GridSampleBackward;
}  // namespace tenon::kernel

namespace tenon::native {

/// These return false, having written nothing, for a layout that they cannot vectorise.
bool try_pool_cpu(const kernel::Pool& pool, bool averages);
bool try_bilinear_cpu(const kernel::Interpolate& work);

/// These sample bilinearly in 2-d. The images must be contiguous, with fewer than 2^31 elements in
/// a plane.
void sample_grid_cpu(const kernel::Sampler& sampler);
void sample_grid_backward_cpu(const kernel::GridSampleBackward& work);

}  // namespace tenon::native
