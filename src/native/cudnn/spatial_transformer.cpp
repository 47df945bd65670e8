// Affine grids and the grid sampler through cuDNN.
#include "Config.h"
#include "native/engines/cudnn_wrappers.h"

#if !TENON_CUDNN_ENABLED()

namespace tenon::native {

bool try_cudnn_affine_grid(const Tensor&, const Tensor&) { return false; }
bool try_cudnn_affine_grid_backward(const Tensor&, const Tensor&) { return false; }
bool try_cudnn_grid_sampler(const Tensor&, const Tensor&, const Tensor&) { return false; }
bool try_cudnn_grid_sampler_backward(const Tensor&, const Tensor&, const Tensor&, const Tensor&,
                                     const Tensor&) {
  return false;
}

}  // namespace tenon::native

#else

#include "cudnn/spatial_transformer.h"
#include "native/engines/expression.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

constexpr int64_t kMostChannels = 1024;
constexpr int64_t kLargestBatch = 65535;

// cuDNN accepts more than it computes correctly. For example, a height or a width of 1 makes it
// divide by zero.
bool is_supported(const Tensor& tensor, int64_t height_dim) {
  if (tensor.scalar_type() == kBFloat16 || tensor.numel() == 0) return false;
  const bool small_enough = tensor.numel() <= INT32_MAX && tensor.size(0) <= kLargestBatch;
  return small_enough && tensor.size(height_dim) > 1 && tensor.size(height_dim + 1) > 1;
}

bool can_sample(const Tensor& input, const Tensor& out) {
  return is_supported(input, 2) && is_supported(out, 2) && input.size(1) <= kMostChannels;
}

// Returns a dense, aligned copy of a grid. Huge and NaN coordinates become small ones that are
// still outside the image.
Tensor clamped_grid(const Tensor& grid) {
  constexpr double kOutside = 4;
  Tensor out = grid.new_empty(grid.sizes());
  Expression e(grid.scalar_type());
  const Term raised = e.apply(formulas::fmax_default, {e.input(grid), e.input(-kOutside)});
  e.apply(formulas::minimum_default, {raised, e.input(kOutside)}).write_to(out);
  return out;
}

Tensor aligned(const Tensor& tensor) {
  return alignment_of(tensor.data_ptr(), 16) == 16 ? tensor.contiguous()
                                                   : tensor.clone(MemoryFormat::Contiguous);
}

bool is_aligned(const Tensor& out) { return alignment_of(out.data_ptr(), 16) == 16; }

}  // namespace

bool try_cudnn_affine_grid(const Tensor& theta, const Tensor& grid) {
  if (!is_supported(grid, 1) || !is_aligned(grid)) return false;
  cudnn::generate_grid(aligned(theta), grid);
  return true;
}

bool try_cudnn_affine_grid_backward(const Tensor& grad_grid, const Tensor& grad_theta) {
  if (!is_supported(grad_grid, 1) || !is_aligned(grad_theta)) return false;
  cudnn::generate_grid_backward(aligned(grad_grid), grad_theta);
  return true;
}

bool try_cudnn_grid_sampler(const Tensor& input, const Tensor& grid, const Tensor& out) {
  if (!can_sample(input, out)) return false;
  cudnn::sample(input.contiguous(), clamped_grid(grid), out);
  return true;
}

bool try_cudnn_grid_sampler_backward(const Tensor& input, const Tensor& grid,
                                     const Tensor& grad_output, const Tensor& grad_input,
                                     const Tensor& grad_grid) {
  if (!can_sample(input, grad_output) || !is_aligned(grad_input) || !is_aligned(grad_grid))
    return false;
  cudnn::sample_backward(input.contiguous(), clamped_grid(grid), grad_output.contiguous(),
                         grad_input, grad_grid);
  return true;
}

}  // namespace tenon::native

#endif
