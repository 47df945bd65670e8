// The cudnn_* forms of the affine grid and the grid sampler. The native kernels run where cuDNN
// declines.
#include "native/declarations.h"
#include "native/engines/cudnn_wrappers.h"

namespace tenon::native {
namespace {

constexpr int64_t kBilinear = 0;
constexpr int64_t kZeros = 0;

}  // namespace

TensorSpec cudnn_affine_grid_generator_meta(const Tensor& theta, int64_t N, int64_t C, int64_t H,
                                            int64_t W) {
  return affine_grid_generator_meta(theta, {N, C, H, W}, true);
}

void cudnn_affine_grid_generator_kernel(const Tensor& theta, int64_t N, int64_t C, int64_t H,
                                        int64_t W, const Tensor& out) {
  if (!try_cudnn_affine_grid(theta, out))
    affine_grid_generator_kernel(theta, {N, C, H, W}, true, out);
}

TensorSpec cudnn_affine_grid_generator_backward_meta(const Tensor& grad, int64_t N, int64_t C,
                                                     int64_t H, int64_t W) {
  checked_numel({N, C, H, W});
  TENON_CHECK(grad.sizes() == IntArrayRef({N, H, W, 2}),
              "expected grad of shape [{}, {}, {}, 2], got {}", N, H, W, grad.sizes());
  return {{N, 2, 3}, grad.scalar_type()};
}

void cudnn_affine_grid_generator_backward_kernel(const Tensor& grad, int64_t N, int64_t C,
                                                 int64_t H, int64_t W, const Tensor& out) {
  if (!try_cudnn_affine_grid_backward(grad, out))
    out.copy_(native::affine_grid_generator_backward(grad, {N, C, H, W}, true));
}

TensorSpec cudnn_grid_sampler_meta(const Tensor& self, const Tensor& grid) {
  return grid_sampler_2d_meta(self, grid, kBilinear, kZeros, true);
}

void cudnn_grid_sampler_kernel(const Tensor& self, const Tensor& grid, const Tensor& out) {
  if (!try_cudnn_grid_sampler(self, grid, out))
    grid_sampler_kernel(self, grid, kBilinear, kZeros, true, out);
}

std::array<TensorSpec, 2> cudnn_grid_sampler_backward_meta(const Tensor& self, const Tensor& grid,
                                                           const Tensor& grad_output) {
  return grid_sampler_2d_backward_meta(grad_output, self, grid, kBilinear, kZeros, true,
                                       {true, true});
}

void cudnn_grid_sampler_backward_kernel(const Tensor& self, const Tensor& grid,
                                        const Tensor& grad_output, const Tensor& grad_self,
                                        const Tensor& grad_grid) {
  if (try_cudnn_grid_sampler_backward(self, grid, grad_output, grad_self, grad_grid)) return;
  grid_sampler_backward_kernel(grad_output, self, grid, kBilinear, kZeros, true, {}, grad_self,
                               grad_grid);
}

}  // namespace tenon::native
