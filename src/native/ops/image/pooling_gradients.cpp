// The gradients of the pooling operators.
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/taps.h"
#include "native/ops/image/pooling.h"

namespace tenon::native {
namespace {

TensorSpec gradient_spec(const Pooling& pooling, const Tensor& grad_output, const Tensor& self,
                         int64_t spatial) {
  TENON_CHECK(grad_output.sizes() == IntArrayRef(pooling.spec().shape),
              "expected grad_output of shape {}, got {}", pooling.spec().shape,
              grad_output.sizes());
  check_same_dtype("grad_output", grad_output, "self", self);
  return spec_like(
      self, self.dim() == spatial + 2 ? self.suggest_memory_format() : MemoryFormat::Contiguous);
}

void spread_averages(const Pooling& pooling, const Tensor& grad_output, const Tensor& grad_input) {
  if (const auto filter = pooling.tabulated(grad_output, /*averages=*/true))
    return apply_filter(filter->transposed(), grad_output, grad_input);
  Each each(grad_input);
  apply_taps(grad_output, pooling.spatial(),
             kernel::AverageGradientTaps{{}, pooling.describe(each, grad_input, grad_output, {})},
             grad_input);
}

IntArrayRef spatial_sizes(const Tensor& image, int64_t spatial) {
  TENON_CHECK(image.dim() >= spatial, "expected an image of {} spatial dimensions, got shape {}",
              spatial, image.sizes());
  return image.sizes().slice(image.dim() - spatial);
}

}  // namespace

#define TENON_WINDOW                                                                          \
  const Tensor &grad_output, const Tensor &self, IntArrayRef kernel_size, IntArrayRef stride, \
      IntArrayRef padding
#define TENON_POOL_GRADIENTS(n)                                                                  \
  TensorSpec avg_pool##n##d_backward_meta(TENON_WINDOW, bool ceil_mode, bool count_include_pad,  \
                                          std::optional<int64_t> divisor_override) {             \
    return gradient_spec(Pooling(self, n, kernel_size, stride, padding, 1, ceil_mode)            \
                             .averaging(count_include_pad, divisor_override),                    \
                         grad_output, self, n);                                                  \
  }                                                                                              \
  void avg_pool##n##d_backward_kernel(TENON_WINDOW, bool ceil_mode, bool count_include_pad,      \
                                      std::optional<int64_t> divisor_override,                   \
                                      const Tensor& out) {                                       \
    spread_averages(Pooling(self, n, kernel_size, stride, padding, 1, ceil_mode)                 \
                        .averaging(count_include_pad, divisor_override),                         \
                    grad_output, out);                                                           \
  }                                                                                              \
  TensorSpec adaptive_avg_pool##n##d_backward_meta(const Tensor& grad_output,                    \
                                                   const Tensor& self) {                         \
    return gradient_spec(Pooling(self, n, spatial_sizes(grad_output, n)), grad_output, self, n); \
  }                                                                                              \
  void adaptive_avg_pool##n##d_backward_kernel(const Tensor& grad_output, const Tensor& self,    \
                                               const Tensor& out) {                              \
    spread_averages(Pooling(self, n, spatial_sizes(grad_output, n)), grad_output, out);          \
  }                                                                                              \
  TensorSpec max_pool##n##d_with_indices_backward_meta(TENON_WINDOW, IntArrayRef dilation,       \
                                                       bool ceil_mode, const Tensor& indices) {  \
    check_pooling_indices(indices, grad_output);                                                 \
    return gradient_spec(Pooling(self, n, kernel_size, stride, padding, dilation, ceil_mode),    \
                         grad_output, self, n);                                                  \
  }                                                                                              \
  void max_pool##n##d_with_indices_backward_kernel(                                              \
      const Tensor& grad_output, const Tensor&, IntArrayRef, IntArrayRef, IntArrayRef,           \
      IntArrayRef, bool, const Tensor& indices, const Tensor& out) {                             \
    scatter_to_pixels("max_pool" #n "d_with_indices_backward", grad_output, indices, n,          \
                      kernel::kAdd, out);                                                        \
  }
#define TENON_INDEXED_GRADIENTS(n)                                                                \
  TensorSpec adaptive_max_pool##n##d_backward_meta(const Tensor& grad_output, const Tensor& self, \
                                                   const Tensor& indices) {                       \
    check_pooling_indices(indices, grad_output);                                                  \
    return adaptive_avg_pool##n##d_backward_meta(grad_output, self);                              \
  }                                                                                               \
  void adaptive_max_pool##n##d_backward_kernel(const Tensor& grad_output, const Tensor&,          \
                                               const Tensor& indices, const Tensor& out) {        \
    scatter_to_pixels("adaptive_max_pool" #n "d_backward", grad_output, indices, n, kernel::kAdd, \
                      out);                                                                       \
  }                                                                                               \
  TensorSpec fractional_max_pool##n##d_backward_meta(                                             \
      const Tensor& grad_output, const Tensor& self, IntArrayRef, IntArrayRef output_size,        \
      const Tensor& indices) {                                                                    \
    check_pooling_indices(indices, grad_output);                                                  \
    gradient_spec(Pooling(self, n, output_size), grad_output, self, n);                           \
    return spec_like(self);                                                                       \
  }                                                                                               \
  void fractional_max_pool##n##d_backward_kernel(const Tensor& grad_output, const Tensor&,        \
                                                 IntArrayRef, IntArrayRef, const Tensor& indices, \
                                                 const Tensor& out) {                             \
    scatter_to_pixels("fractional_max_pool" #n "d_backward", grad_output, indices, n,             \
                      kernel::kAdd, out);                                                         \
  }
TENON_POOL_GRADIENTS(2)
TENON_POOL_GRADIENTS(3)
TENON_INDEXED_GRADIENTS(2)
TENON_INDEXED_GRADIENTS(3)

}  // namespace tenon::native
