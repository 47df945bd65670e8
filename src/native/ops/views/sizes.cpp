// A tensor's sizes and strides as operators, which exported graphs call.
#include "native/declarations.h"

namespace tenon::native {

int64_t sym_size(const Tensor& self, int64_t dim) { return self.size(dim); }
int64_t sym_stride(const Tensor& self, int64_t dim) { return self.stride(dim); }
int64_t sym_numel(const Tensor& self) { return self.numel(); }
int64_t sym_storage_offset(const Tensor& self) { return self.storage_offset(); }
bool sym_is_contiguous(const Tensor& self, MemoryFormat memory_format) {
  return self.is_contiguous(memory_format);
}

}  // namespace tenon::native
