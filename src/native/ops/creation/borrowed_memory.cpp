// Tensors over memory that the caller owns.
#include <tenon/from_memory.h>

#include "core/tensor_impl.h"
#include "native/dispatch/tensor_spec.h"

namespace tenon {

Tensor from_blob(void* data, IntArrayRef sizes, OptionalIntArrayRef strides, void (*release)(void*),
                 void* context, TensorOptions options) {
  const Shape steps =
      strides
          ? Shape(*strides)
          : dense_strides(sizes, options.memory_format_opt().value_or(MemoryFormat::Contiguous));
  const auto itemsize = static_cast<int64_t>(options.dtype().itemsize());
  const int64_t bytes = storage_bytes(sizes, steps, 0, itemsize);
  TENON_CHECK(bytes == 0 || (data != nullptr && alignment_of(data, itemsize) == itemsize),
              "from_blob: expected an address that is not null and is aligned to {} bytes",
              itemsize);
  TENON_CHECK(!options.requires_grad() || is_floating_or_complex(options.dtype()),
              "from_blob: expected a floating or complex dtype with requires_grad, got {}",
              options.dtype());
  Tensor view = make_tensor({data, bytes, release, context}, /*borrowed=*/true, sizes, steps,
                            options.dtype(), native::resolve(options.device()));
  if (options.requires_grad()) view.requires_grad_();
  return view;
}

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
