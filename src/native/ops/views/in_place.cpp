// Operators that change a tensor's sizes and strides in place.
#include "autograd/history.h"
#include "native/declarations.h"

namespace tenon::native {
namespace {

void become(const Tensor& self, const Tensor& view) {
  impl(self).set_geometry(view.sizes(), view.strides(), view.storage_offset());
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
void detach_(const Tensor& self) { autograd::detach_in_place(self); }

Tensor detach(const Tensor& self) {
  Tensor alias = autograd::alias_without_history(self);
  autograd::detach_in_place(alias);
  return alias;
}  // There is no autograd graph to leave.

void resize_(const Tensor& self, IntArrayRef size, std::optional<MemoryFormat> memory_format) {
  if (!memory_format && self.sizes() == size) return;
  resize(self, size, dense_strides(size, memory_format.value_or(MemoryFormat::Contiguous)));
}

void resize_as_(const Tensor& self, const Tensor& the_template,
                std::optional<MemoryFormat> memory_format) {
  if (memory_format == MemoryFormat::Preserve) memory_format = the_template.suggest_memory_format();
  native::resize_(self, the_template.sizes(), memory_format);
}

}  // namespace tenon::native
