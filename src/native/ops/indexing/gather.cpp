// Reading at indices along one dimension: gather, index_select and take.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/gather_scatter.h"
#include "native/ops/indexing/indices.h"

namespace tenon::native {

TensorSpec gather_meta(const Tensor& self, int64_t dim, const Tensor& index, bool) {
  dim = wrap_dim(dim, self.dim());
  if (index.numel() > 0) {
    check_index_dtype("index", index);
    check_index_shape(index, "self", self, dim);
  }
  return {index.sizes(), self.scalar_type()};
}

void gather_kernel(const Tensor& self, int64_t dim, const Tensor& index, bool, const Tensor& out) {
  gather_indexed(along("gather", out, self, dim, index));
}

TensorSpec index_select_meta(const Tensor& self, int64_t dim, const Tensor& index) {
  dim = check_index_list(self, dim, index);
  TENON_CHECK(self.dim() > 0 || index.numel() == 1, "expected one index into a 0-d self, got {}",
              index.numel());
  TensorSpec spec = spec_like(self);
  if (self.dim() > 0) spec.shape[dim] = index.numel();
  if (self.numel() == 0) check_index_range(index, with_a_dim(self).size(dim), /*wraps=*/false);
  return spec;
}

void index_select_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out) {
  gather_indexed(along("index_select", out, self, dim, laid_along(index, dim, self.dim())));
}

TensorSpec take_meta(const Tensor& self, const Tensor& index) {
  check_dtype("index", index, dtype_set(kLong));
  return {index.sizes(), self.scalar_type()};
}

void take_kernel(const Tensor& self, const Tensor& index, const Tensor& out) {
  gather_indexed(
      along("take", out.view(-1), self.reshape(-1), 0, index.reshape(-1), /*wraps=*/true));
}

Tensor take_along_dim(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim) {
  check_dtype("indices", indices, dtype_set(kLong));
  if (!dim) return self.take(indices.flatten());
  const int64_t axis = wrap_dim(*dim, self.dim());
  Shape shape(indices.sizes());
  Shape others(self.sizes());
  if (self.dim() > 0) others[axis] = 1;
  TENON_CHECK(indices.dim() == self.dim() && broadcast_into(shape, others),
              "expected indices to broadcast with shape {} but for dim {}, got shape {}",
              self.sizes(), axis, indices.sizes());
  Tensor out = self.new_empty(shape);
  if (self.dim() > 0) shape[axis] = self.size(axis);
  gather_indexed(along("take_along_dim", out, self.expand(shape), axis, indices, /*wraps=*/true));
  return out;
}

}  // namespace tenon::native
