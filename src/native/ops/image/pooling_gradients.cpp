// From a pooling's output back to its input: the gradients, and max unpooling.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/gather_scatter.h"
#include "native/ops/convolution/convolution.h"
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
  Each each(grad_input);
  const kernel::AveragePoolBackward work{pooling.describe(each, grad_input, grad_output, {})};
  each.run(work, site_space(work.input, work.channels_last), {.cost = 64});
}

IntArrayRef spatial_sizes(const Tensor& image, int64_t spatial) {
  TENON_CHECK(image.dim() >= spatial, "expected an image of {} spatial dimensions, got shape {}",
              spatial, image.sizes());
  return image.sizes().slice(image.dim() - spatial);
}

void check_indices(const Tensor& indices, const Tensor& values) {
  check_dtype("indices", indices, dtype_set(kLong));
  TENON_CHECK(indices.sizes() == values.sizes(), "expected indices of shape {}, got {}",
              values.sizes(), indices.sizes());
}

// Both layouts of `out` can be viewed with their pixels as one dimension.
void place(const char* name, const Tensor& values, const Tensor& indices, int64_t spatial,
           Combine combine, const Tensor& out) {
  check_index_range(indices, product(spatial_sizes(out, spatial)), /*wraps=*/false);
  update_widened(out.zero_().flatten(-spatial), values.flatten(-spatial), combine,
                 [&](const Tensor& table, const Tensor& source) {
                   scatter_indexed(along(name, source, table, -1, indices.flatten(-spatial)),
                                   combine);
                 });
}

TensorSpec unpooled_spec(const Tensor& self, const Tensor& indices, int64_t spatial,
                         IntArrayRef output_size) {
  check_indices(indices, self);
  TENON_CHECK(std::ssize(output_size) == spatial, "expected an output_size of {} values, got {}",
              spatial, output_size);
  TensorSpec spec = Pooling(self, spatial, output_size).spec();
  TENON_CHECK(self.size(-spatial - 1) > 0, "expected self to have channels, got shape {}",
              self.sizes());
  return spec;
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
    check_indices(indices, grad_output);                                                         \
    return gradient_spec(Pooling(self, n, kernel_size, stride, padding, dilation, ceil_mode),    \
                         grad_output, self, n);                                                  \
  }                                                                                              \
  void max_pool##n##d_with_indices_backward_kernel(                                              \
      const Tensor& grad_output, const Tensor&, IntArrayRef, IntArrayRef, IntArrayRef,           \
      IntArrayRef, bool, const Tensor& indices, const Tensor& out) {                             \
    place("max_pool" #n "d_with_indices_backward", grad_output, indices, n, kernel::kAdd, out);  \
  }
#define TENON_INDEXED_GRADIENTS(n)                                                                \
  TensorSpec adaptive_max_pool##n##d_backward_meta(const Tensor& grad_output, const Tensor& self, \
                                                   const Tensor& indices) {                       \
    check_indices(indices, grad_output);                                                          \
    return adaptive_avg_pool##n##d_backward_meta(grad_output, self);                              \
  }                                                                                               \
  void adaptive_max_pool##n##d_backward_kernel(const Tensor& grad_output, const Tensor&,          \
                                               const Tensor& indices, const Tensor& out) {        \
    place("adaptive_max_pool" #n "d_backward", grad_output, indices, n, kernel::kAdd, out);       \
  }                                                                                               \
  TensorSpec fractional_max_pool##n##d_backward_meta(                                             \
      const Tensor& grad_output, const Tensor& self, IntArrayRef, IntArrayRef output_size,        \
      const Tensor& indices) {                                                                    \
    check_indices(indices, grad_output);                                                          \
    gradient_spec(Pooling(self, n, output_size), grad_output, self, n);                           \
    return spec_like(self);                                                                       \
  }                                                                                               \
  void fractional_max_pool##n##d_backward_kernel(const Tensor& grad_output, const Tensor&,        \
                                                 IntArrayRef, IntArrayRef, const Tensor& indices, \
                                                 const Tensor& out) {                             \
    place("fractional_max_pool" #n "d_backward", grad_output, indices, n, kernel::kAdd, out);     \
  }
TENON_POOL_GRADIENTS(2)
TENON_POOL_GRADIENTS(3)
TENON_INDEXED_GRADIENTS(2)
TENON_INDEXED_GRADIENTS(3)

TensorSpec max_unpool2d_meta(const Tensor& self, const Tensor& indices, IntArrayRef output_size) {
  return unpooled_spec(self, indices, 2, output_size);
}

void max_unpool2d_kernel(const Tensor& self, const Tensor& indices, IntArrayRef,
                         const Tensor& out) {
  place("max_unpool2d", self, indices, 2, kernel::kAssign, out);
}

TensorSpec max_unpool3d_meta(const Tensor& self, const Tensor& indices, IntArrayRef output_size,
                             IntArrayRef stride, IntArrayRef padding) {
  per_dimension(stride, 3, "stride", 1);
  per_dimension(padding, 3, "padding", 0);
  return unpooled_spec(self, indices, 3, output_size);
}

void max_unpool3d_kernel(const Tensor& self, const Tensor& indices, IntArrayRef, IntArrayRef,
                         IntArrayRef, const Tensor& out) {
  place("max_unpool3d", self, indices, 3, kernel::kAssign, out);
}

}  // namespace tenon::native
