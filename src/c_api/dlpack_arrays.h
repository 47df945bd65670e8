// Converting between tensors and DLPack's structs. It uses only the public API, so that the Python
// module can include it too.
#pragma once

#include <tenon/from_memory.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <string>

#include "c_api/dlpack_abi.h"

namespace tenon::dlpack {

inline TypeCode type_code(ScalarType dtype) {
  switch (dtype) {
    case kBool: return kBoolean;
    case kUInt16:
    case kUInt32:
    case kUInt64:
    case kByte: return kUnsigned;
    case kChar:
    case kShort:
    case kInt:
    case kLong: return kSigned;
    case kHalf:
    case kFloat:
    case kDouble: return kIeeeFloat;
    case kComplexFloat:
    case kComplexDouble: return kComplex;
    case kBFloat16: return kBrainFloat;
    case kFloat8_e4m3fn: return kFloat8E4M3Fn;
    case kFloat8_e5m2: return kFloat8E5M2;
  }
  throw Error(std::string("DLPack has no type code for ") + dtype_name(dtype));
}

inline ElementType element_type(ScalarType dtype) {
  return {
      .code = type_code(dtype), .bits = static_cast<uint8_t>(8 * elementSize(dtype)), .lanes = 1};
}

inline ScalarType dtype_of(ElementType wanted) {
  for (const ScalarType dtype : scalar_types()) {
    if (element_type(dtype) == wanted) return dtype;
  }
  throw Error("from_dlpack: Tenon has no dtype for DLPack's type code " +
              std::to_string(wanted.code) + " of " + std::to_string(wanted.bits * wanted.lanes) +
              " bits");
}

inline bool is_empty(const Array& array) {
  return std::count(array.sizes, array.sizes + array.rank, 0) > 0;
}

// A negative stride is harmless where no step is ever taken along it.
inline std::optional<std::vector<int64_t>> strides_of(const Array& array) {
  if (array.strides == nullptr) return std::nullopt;
  std::vector<int64_t> strides(array.strides, array.strides + array.rank);
  for (size_t dim = 0; dim < strides.size(); ++dim) {
    if (strides[dim] >= 0) continue;
    if (!is_empty(array) && array.sizes[dim] > 1) {
      throw Error("from_dlpack: expected strides that are not negative, got " +
                  std::to_string(strides[dim]) + " at dim " + std::to_string(dim) +
                  "; pass a copy of the array, such as array.copy()");
    }
    strides[dim] = 1;
  }
  return strides;
}

inline Device device_of(int32_t kind, int32_t index) {
  if (kind == kHost || kind == kPinnedHost) return kCPU;
  if (kind != kGpu || index < 0 || index > std::numeric_limits<DeviceIndex>::max()) {
    throw Error("from_dlpack: expected memory on the CPU or on CUDA, got device type " +
                std::to_string(kind) + " with index " + std::to_string(index));
  }
  return {kCUDA, static_cast<DeviceIndex>(index)};
}

/// Returns the kind and the index of a tensor's device.
inline std::pair<int, int> place_of(const Tensor& tensor) {
  if (tensor.is_cuda()) return {kGpu, tensor.device().index()};
  return {kHost, 0};
}

inline bool is_read_only(const Unversioned&) { return false; }
/// Throws for another major version, whose fields may differ.
inline bool is_read_only(const Versioned& managed) {
  if (managed.major != kMajorVersion)
    throw Error("from_dlpack: expected DLPack 1, got version " + std::to_string(managed.major));
  return (managed.flags & kReadOnly) != 0;
}

template <class Managed>
void call_deleter(void* erased) {
  auto* managed = static_cast<Managed*>(erased);
  if (managed->deleter != nullptr) managed->deleter(managed);
}

/// `release` and `context` are those of from_blob().
inline Tensor view_of(const Array& array, Device device, bool read_only, void (*release)(void*),
                      void* context) {
  constexpr int32_t kMostDims = 64;
  if (array.rank < 0 || array.rank > kMostDims || (array.rank > 0 && array.sizes == nullptr))
    throw Error("from_dlpack: expected the sizes of 0 to 64 dimensions");
  if (array.data == nullptr && !is_empty(array))
    throw Error("from_dlpack: expected elements, got a null pointer");
  void* data = static_cast<char*>(array.data) + array.byte_offset;
  const IntArrayRef sizes(array.sizes, static_cast<size_t>(array.rank));
  const std::optional<std::vector<int64_t>> strides = strides_of(array);
  const OptionalIntArrayRef steps = strides ? OptionalIntArrayRef(*strides) : std::nullopt;
  const TensorOptions options = TensorOptions(dtype_of(array.type)).device(device);
  if (reinterpret_cast<uintptr_t>(data) % options.dtype().itemsize() != 0 && !is_empty(array)) {
    throw Error(
        "from_dlpack: expected elements that are aligned to their size; pass a copy of the array, "
        "such as array.copy()");
  }
  return read_only ? from_read_only_blob(data, sizes, steps, release, context, options)
                   : from_blob(data, sizes, steps, release, context, options);
}

/// An export has its own sizes and strides, since an in-place operator can change the tensor's.
template <class Managed>
struct Export {
  Tensor tensor;
  std::vector<int64_t> sizes = tensor.sizes().vec();
  std::vector<int64_t> strides = tensor.strides().vec();
  Managed managed = {};
};

/// Returns a struct that its own deleter frees.
template <class Managed>
Managed* exported(const Tensor& tensor, [[maybe_unused]] uint64_t flags) {
  std::unique_ptr<Export<Managed>> owner(new Export<Managed>{tensor});
  Managed& managed = owner->managed;
  const auto [kind, index] = place_of(tensor);
  managed.array = {.data = tensor.data_ptr(),
                   .device_kind = kind,
                   .device_index = index,
                   .rank = static_cast<int32_t>(tensor.dim()),
                   .type = element_type(tensor.scalar_type()),
                   .sizes = owner->sizes.data(),
                   .strides = owner->strides.data(),
                   .byte_offset = 0};
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->context); };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.major = kMajorVersion;
    managed.flags = flags;
  }
  managed.context = owner.release();
  return &managed;
}

}  // namespace tenon::dlpack
