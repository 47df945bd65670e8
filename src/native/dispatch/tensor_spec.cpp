#include "native/dispatch/tensor_spec.h"

#include "core/dtypes.h"
#include "cuda/runtime.h"

namespace tenon::native {
namespace {

Memory allocate_memory(int64_t bytes, Device device) {
  if (device.is_cpu()) return allocate_host(bytes);
  return device.is_cuda() ? cuda::allocate(bytes, device.index()) : Memory{.bytes = bytes};
}

}  // namespace

TensorSpec spec_like(const Tensor& tensor, MemoryFormat format) {
  const IntArrayRef sizes = tensor.sizes();
  const IntArrayRef strides = tensor.strides();
  TensorSpec spec{sizes, tensor.scalar_type()};
  if (format == MemoryFormat::Preserve) {
    spec.strides = tensor.is_non_overlapping_and_dense()
                       ? Shape(strides)
                       : dense_strides(sizes, stride_order(sizes, ArrayRef<IntArrayRef>(strides)));
  } else if (format != MemoryFormat::Contiguous) {
    spec.strides = dense_strides(sizes, format);
  }
  return spec;
}

Device resolve(Device device) {
  return device.is_cuda() ? Device(kCUDA, cuda::resolve(device.index())) : Device(device.type());
}

Tensor allocate(const TensorSpec& spec, Device device, bool pinned) {
  if (!spec.defined) return {};
  pinned = pinned && !device.is_meta();
  TENON_CHECK(!pinned || device.is_cpu(), "expected the cpu for pinned memory, got {}", device);
  const Shape strides = spec.strides.empty() ? dense_strides(spec.shape) : spec.strides;
  const int64_t bytes = storage_bytes(spec.shape, strides, 0, elementSize(spec.dtype));
  device = resolve(device);
  return make_tensor(pinned ? cuda::allocate_pinned(bytes) : allocate_memory(bytes, device),
                     /*borrowed=*/false, spec.shape, strides, spec.dtype, device);
}

void resize(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides) {
  TensorImpl& fields = impl(tensor);
  Storage& storage = *fields.storage;
  const int64_t bytes = storage_bytes(sizes, strides, fields.offset, elementSize(fields.dtype));
  if (bytes > storage.memory.bytes) {
    TENON_CHECK(!storage.borrowed, "cannot grow borrowed memory from sizes {} to {}", fields.sizes,
                sizes);
    const auto all_bytes = [&](Memory memory) {
      return make_tensor(memory, /*borrowed=*/false, storage.memory.bytes, 1, kByte, fields.device);
    };
    const Tensor grown = all_bytes(allocate_memory(bytes, fields.device));
    const Tensor old = make_view(tensor, storage.memory.bytes, 1, 0);
    impl(old).dtype = kByte;
    impl(old).conjugated = false;
    grown.copy_(old);
    std::swap(storage.memory, impl(grown).storage->memory);
  }
  fields.set_geometry(sizes, strides, fields.offset);
}

bool has_strides(const Tensor& tensor, IntArrayRef strides) {
  const TensorImpl& fields = impl(tensor);
  return same_strides(fields.sizes, fields.strides, strides);
}

Tensor with_a_dim(const Tensor& tensor) { return tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor; }

Tensor widened(const Tensor& tensor) {
  return tensor.defined() ? tensor.to(compute_dtype(tensor.scalar_type())) : tensor;
}

Tensor contiguous_target(const Tensor& out) {
  return !out.defined() || out.is_contiguous() ? out : allocate(spec_like(out), out.device());
}

std::array<int64_t, 3> around_dim(const Tensor& tensor, int64_t dim) {
  dim = wrap_dim(dim, tensor.dim());
  if (tensor.dim() == 0) return {1, 1, 1};
  const IntArrayRef sizes = tensor.sizes();
  return {product(sizes.slice(0, dim)), sizes[dim], product(sizes.slice(dim + 1))};
}

}  // namespace tenon::native
