// Max unpooling, whose scatter the gradients of max pooling use too.
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/gather_scatter.h"
#include "native/ops/image/pooling.h"

namespace tenon::native {
namespace {

TensorSpec unpooled_spec(const Tensor& self, const Tensor& indices, int64_t spatial,
                         IntArrayRef output_size) {
  check_pooling_indices(indices, self);
  TENON_CHECK(std::ssize(output_size) == spatial, "expected an output_size of {} values, got {}",
              spatial, output_size);
  TensorSpec spec = Pooling(self, spatial, output_size).spec();
  TENON_CHECK(self.size(-spatial - 1) > 0, "expected self to have channels, got shape {}",
              self.sizes());
  return spec;
}

}  // namespace

void check_pooling_indices(const Tensor& indices, const Tensor& values) {
  check_dtype("indices", indices, dtype_set(kLong));
  TENON_CHECK(indices.sizes() == values.sizes(), "expected indices of shape {}, got {}",
              values.sizes(), indices.sizes());
}

// `out` is contiguous or channels-last, and in both layouts flattening its pixels gives a view.
void scatter_to_pixels(const char* name, const Tensor& values, const Tensor& indices,
                       int64_t spatial, Combine combine, const Tensor& out) {
  scatter_into_zeros(name, values.flatten(-spatial), indices.flatten(-spatial), combine,
                     out.flatten(-spatial));
}

TensorSpec max_unpool2d_meta(const Tensor& self, const Tensor& indices, IntArrayRef output_size) {
  return unpooled_spec(self, indices, 2, output_size);
}

void max_unpool2d_kernel(const Tensor& self, const Tensor& indices, IntArrayRef,
                         const Tensor& out) {
  scatter_to_pixels("max_unpool2d", self, indices, 2, kernel::kAssign, out);
}

TensorSpec max_unpool3d_meta(const Tensor& self, const Tensor& indices, IntArrayRef output_size,
                             IntArrayRef stride, IntArrayRef padding) {
  // As in ATen, the stride and the padding are checked, but output_size alone decides the result.
  per_dimension(stride, 3, "stride", 1);
  per_dimension(padding, 3, "padding", 0);
  return unpooled_spec(self, indices, 3, output_size);
}

void max_unpool3d_kernel(const Tensor& self, const Tensor& indices, IntArrayRef, IntArrayRef,
                         IntArrayRef, const Tensor& out) {
  scatter_to_pixels("max_unpool3d", self, indices, 3, kernel::kAssign, out);
}

}  // namespace tenon::native
