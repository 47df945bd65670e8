// Read-only borrowed memory, and finding the owner of borrowed memory.
#include <tenon/from_memory.h>

#include "core/tensor_impl.h"

namespace tenon {

Tensor from_read_only_blob(const void* data, IntArrayRef sizes, OptionalIntArrayRef strides,
                           void (*release)(void*), void* context, TensorOptions options) {
  Tensor tensor = from_blob(const_cast<void*>(data), sizes, strides, release, context, options);
  impl(tensor).storage->read_only = true;
  return tensor;
}

void* blob_context(const Tensor& tensor, void (*release)(void*)) {
  const Memory& memory = impl(tensor).storage->memory;
  return memory.release == release ? memory.context : nullptr;
}

}  // namespace tenon
