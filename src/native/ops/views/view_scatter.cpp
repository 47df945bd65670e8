// The functional forms of writing through a view. Each returns a copy of self with one part
// replaced.
#include "native/declarations.h"

namespace tenon::native {
namespace {

// Writes `src` to `part`, which is a view of `copy`, and returns `copy`.
Tensor replaced(const Tensor& copy, const Tensor& part, const Tensor& src) {
  TENON_CHECK(src.sizes() == part.sizes(), "expected src of shape {}, got {}", part.sizes(),
              src.sizes());
  part.copy_(src);
  return copy;
}

bool repeats_elements(const Tensor& self) {
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (self.size(dim) > 1 && self.stride(dim) == 0) return true;
  }
  return false;
}

// Returns the number of elements from the start of the storage to the end of the view.
int64_t extent_of(const Tensor& view) {
  return storage_bytes(view.sizes(), view.strides(), view.storage_offset(), 1);
}

// Returns a copy with the strides of self, or a dense one if self repeats elements.
Tensor strided_copy(const Tensor& self) {
  if (repeats_elements(self)) return self.clone();
  return self.new_empty_strided(self.sizes(), self.strides()).copy_(self);
}

}  // namespace

Tensor select_scatter(const Tensor& self, const Tensor& src, int64_t dim, int64_t index) {
  const Tensor copy = strided_copy(self);
  return replaced(copy, copy.select(dim, index), src);
}

Tensor slice_scatter(const Tensor& self, const Tensor& src, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  const Tensor copy = strided_copy(self);
  return replaced(copy, copy.slice(dim, start, end, step), src);
}

Tensor diagonal_scatter(const Tensor& self, const Tensor& src, int64_t offset, int64_t dim1,
                        int64_t dim2) {
  const Tensor copy = strided_copy(self);
  return replaced(copy, copy.diagonal(offset, dim1, dim2), src);
}

// The offset counts from the start of the storage, so the copy starts there too.
Tensor as_strided_scatter(const Tensor& self, const Tensor& src, IntArrayRef size,
                          IntArrayRef stride, std::optional<int64_t> storage_offset) {
  const Tensor base = repeats_elements(self) ? self.clone() : self;
  const Tensor part = base.as_strided(size, stride, storage_offset);
  const Tensor storage = make_view(base, std::max(extent_of(base), extent_of(part)), 1, 0).clone();
  const Tensor copy = make_view(storage, base.sizes(), base.strides(), base.storage_offset());
  return replaced(copy, make_view(storage, size, stride, part.storage_offset()), src);
}

}  // namespace tenon::native
