// What views give rise to: their in-place forms, copies with one part replaced, and sizes as
// operators.
#include "native/declarations.h"

namespace tenon::native {
namespace {

void become(const Tensor& self, const Tensor& view) {
  impl(self).set_geometry(view.sizes(), view.strides(), view.storage_offset());
}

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

// The number of elements from the start of the storage to the end of the view.
int64_t extent_of(const Tensor& view) {
  return storage_bytes(view.sizes(), view.strides(), view.storage_offset(), 1);
}

// With the strides of self, unless it repeats elements.
Tensor strided_copy(const Tensor& self) {
  if (repeats_elements(self)) return self.clone();
  return self.new_empty_strided(self.sizes(), self.strides()).copy_(self);
}

}  // namespace

void as_strided_(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                 std::optional<int64_t> storage_offset) {
  become(self, self.as_strided(size, stride, storage_offset));
}
void squeeze_(const Tensor& self) { become(self, self.squeeze()); }
void squeeze_(const Tensor& self, int64_t dim) { become(self, self.squeeze(dim)); }
void squeeze_(const Tensor& self, IntArrayRef dim) { become(self, self.squeeze(dim)); }
void unsqueeze_(const Tensor& self, int64_t dim) { become(self, self.unsqueeze(dim)); }
void transpose_(const Tensor& self, int64_t dim0, int64_t dim1) {
  become(self, self.transpose(dim0, dim1));
}
void t_(const Tensor& self) { become(self, self.t()); }
void detach_(const Tensor&) {}  // There is no autograd graph to leave.

void resize_as_(const Tensor& self, const Tensor& the_template,
                std::optional<MemoryFormat> memory_format) {
  if (memory_format == MemoryFormat::Preserve) memory_format = the_template.suggest_memory_format();
  native::resize_(self, the_template.sizes(), memory_format);
}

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

int64_t sym_size(const Tensor& self, int64_t dim) { return self.size(dim); }
int64_t sym_stride(const Tensor& self, int64_t dim) { return self.stride(dim); }
int64_t sym_numel(const Tensor& self) { return self.numel(); }
int64_t sym_storage_offset(const Tensor& self) { return self.storage_offset(); }
bool sym_is_contiguous(const Tensor& self, MemoryFormat memory_format) {
  return self.is_contiguous(memory_format);
}

}  // namespace tenon::native
