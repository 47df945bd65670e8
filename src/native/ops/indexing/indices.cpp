// Checking and viewing index tensors.
#include "native/ops/indexing/indices.h"

#include "native/dispatch/tensor_spec.h"
#include "native/engines/gather_scatter.h"

namespace tenon::native {

void check_index_shape(const Tensor& index, const char* name, const Tensor& tensor,
                       std::optional<int64_t> dim) {
  const Tensor positions = with_a_dim(index);
  const Tensor whole = with_a_dim(tensor);
  bool fits = positions.dim() == whole.dim();
  for (int64_t i = 0; fits && i < positions.dim(); ++i)
    fits = i == dim || positions.size(i) <= whole.size(i);
  TENON_CHECK(
      fits,
      "expected an index with the dimensions of {} of shape {}, and no larger{}, got shape {}",
      name, tensor.sizes(), dim ? " but along dim" : "", index.sizes());
}

int64_t check_index_list(const Tensor& self, int64_t dim, const Tensor& index) {
  check_index_dtype("index", index);
  TENON_CHECK(index.dim() <= 1, "expected an index of at most 1 dimension, got shape {}",
              index.sizes());
  dim = wrap_dim(dim, self.dim());
  TENON_CHECK(index.numel() == 0 || with_a_dim(self).size(dim) > 0,
              "expected no indices into an empty dim {} of shape {}", dim, self.sizes());
  return dim;
}

Tensor laid_along(const Tensor& index, int64_t dim, int64_t rank) {
  Shape sizes(std::max<int64_t>(rank, 1), 1);
  sizes[wrap_dim(dim, rank)] = index.numel();
  return index.view(sizes);
}

}  // namespace tenon::native
