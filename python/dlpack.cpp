#include "dlpack.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <memory>

#include "caller_streams.h"
#include "dlpack_abi.h"

namespace tenon::python {
namespace {

dlpack::TypeCode type_code(ScalarType dtype) {
  switch (dtype) {
    case kBool: return dlpack::kBoolean;
    case kUInt16:
    case kUInt32:
    case kUInt64:
    case kByte: return dlpack::kUnsigned;
    case kChar:
    case kShort:
    case kInt:
    case kLong: return dlpack::kSigned;
    case kHalf:
    case kFloat:
    case kDouble: return dlpack::kIeeeFloat;
    case kComplexFloat:
    case kComplexDouble: return dlpack::kComplex;
    case kBFloat16: return dlpack::kBrainFloat;
    case kFloat8_e4m3fn: return dlpack::kFloat8E4M3Fn;
    case kFloat8_e5m2: return dlpack::kFloat8E5M2;
  }
  throw Error(std::string("DLPack has no type code for ") + dtype_name(dtype));
}

dlpack::ElementType element_type(ScalarType dtype) {
  return {
      .code = type_code(dtype), .bits = static_cast<uint8_t>(8 * elementSize(dtype)), .lanes = 1};
}

ScalarType dtype_of(dlpack::ElementType wanted) {
  for (const ScalarType dtype : scalar_types()) {
    if (element_type(dtype) == wanted) return dtype;
  }
  throw Error("from_dlpack: Tenon has no dtype for DLPack's type code " +
              std::to_string(wanted.code) + " of " + std::to_string(wanted.bits * wanted.lanes) +
              " bits");
}

bool is_empty(const dlpack::Array& array) {
  return std::count(array.sizes, array.sizes + array.rank, 0) > 0;
}

// A negative stride is harmless where no step is ever taken along it.
std::optional<std::vector<int64_t>> strides_of(const dlpack::Array& array) {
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

void release_import(void* context) {
  const std::unique_ptr<Import> import(static_cast<Import*>(context));
  import->release(import->managed);
}

// On an error the capsule keeps its name, and so its own destructor frees what it holds.
template <class Managed>
Tensor take_over(nb::handle capsule, Device device, std::optional<intptr_t> stream) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  bool read_only = false;
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    if (managed->major != dlpack::kMajorVersion)
      throw Error("from_dlpack: expected DLPack 1, got version " + std::to_string(managed->major));
    read_only = (managed->flags & dlpack::kReadOnly) != 0;
  }
  const dlpack::Array& array = managed->array;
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

  // A producer's deleter takes the GIL itself if it needs it.
  const auto release = [](void* erased) {
    auto* last = static_cast<Managed*>(erased);
    if (last->deleter != nullptr) last->deleter(last);
  };
  auto import = std::make_unique<Import>(Import{managed, release, stream});
  Tensor tensor =
      read_only ? from_read_only_blob(data, sizes, steps, release_import, import.get(), options)
                : from_blob(data, sizes, steps, release_import, import.get(), options);
  static_cast<void>(import.release());  // The tensor owns it.
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  return tensor;
}

Tensor from_capsule(nb::handle capsule, Device device, std::optional<intptr_t> stream) {
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::kName) != 0)
    return take_over<dlpack::Versioned>(capsule, device, stream);
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Unversioned::kName) != 0)
    return take_over<dlpack::Unversioned>(capsule, device, stream);
  throw Error("from_dlpack: expected __dlpack__ to return a DLPack capsule that is not yet used");
}

// An export has its own sizes and strides, since an in-place operator can change the tensor's.
template <class Managed>
struct Export {
  Tensor tensor;
  std::vector<int64_t> sizes = tensor.sizes().vec();
  std::vector<int64_t> strides = tensor.strides().vec();
  Managed managed = {};
};

template <class Managed>
void destroy_unless_used(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return;
  const nb::error_scope pending;  // Freeing borrowed memory can run its owner's Python code.
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  managed->deleter(managed);
}

template <class Managed>
nb::object to_capsule(const Tensor& tensor, [[maybe_unused]] uint64_t flags) {
  std::unique_ptr<Export<Managed>> owner(new Export<Managed>{tensor});
  Managed& managed = owner->managed;
  const auto [kind, index] = dlpack_device(tensor);
  managed.array = {.data = tensor.data_ptr(),
                   .device_kind = kind,
                   .device_index = index,
                   .rank = static_cast<int32_t>(tensor.dim()),
                   .type = element_type(tensor.scalar_type()),
                   .sizes = owner->sizes.data(),
                   .strides = owner->strides.data(),
                   .byte_offset = 0};
  managed.context = owner.get();
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->context); };
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    managed.major = dlpack::kMajorVersion;
    managed.flags = flags;
  }
  PyObject* capsule = PyCapsule_New(&managed, Managed::kName, destroy_unless_used<Managed>);
  if (capsule == nullptr) throw nb::python_error();
  static_cast<void>(owner.release());  // The capsule owns it.
  return nb::steal(capsule);
}

// Orders the consumer's stream after Tenon's, and keeps the memory from reuse while that stream
// may still work on it. The allocator remembers only a stream that cannot be destroyed.
void hand_over(const Tensor& tensor, intptr_t stream) {
  const DeviceIndex device = tensor.device().index();
  const cuda::Stream theirs = stream_from_handle(stream, device);
  theirs.wait(cuda::Stream::current(device));
  if (theirs.native() == nullptr ||
      nb::cast<bool>(producers().attr("is_never_destroyed")(stream, int{device}))) {
    theirs.record(tensor);
  } else {
    cuda::record_on_any_stream(tensor);
  }
}

}  // namespace

Tensor from_dlpack(nb::handle source) {
  if (nb::isinstance<Tensor>(source)) return nb::cast<const Tensor&>(source).alias();
  if (!nb::hasattr(source, "__dlpack__"))
    throw Error("from_dlpack: expected an object with __dlpack__");
  const nb::object device = source.attr("__dlpack_device__")();
  const auto kind = nb::cast<int>(nb::int_(device[0]));
  if (kind == dlpack::kHost || kind == dlpack::kPinnedHost)
    return from_capsule(producers().attr("request")(source, nb::none()), kCPU, std::nullopt);
  if (kind != dlpack::kGpu) {
    throw Error("from_dlpack: expected memory on the CPU or on CUDA, got device type " +
                std::to_string(kind));
  }
  const cuda::Stream ours = cuda::Stream::current(nb::cast<DeviceIndex>(device[1]));
  const cuda::StreamGuard guard(ours);  // Producers order the streams of the current device.
  const auto handle =
      std::max<intptr_t>(reinterpret_cast<intptr_t>(ours.native()), dlpack::kDefaultStream);
  const auto [capsule, theirs] = nb::cast<std::pair<nb::object, std::optional<intptr_t>>>(
      producers().attr("request_on_gpu")(source, handle, int{ours.device().index()}));
  return from_capsule(capsule, ours.device(), theirs);
}

const Import* import_of(const Tensor& tensor) {
  return static_cast<const Import*>(blob_context(tensor, release_import));
}

NumberPair dlpack_device(const Tensor& tensor) {
  if (tensor.is_meta()) throw nb::buffer_error("a meta tensor has no memory to share");
  return tensor.is_cuda() ? NumberPair(dlpack::kGpu, tensor.device().index())
                          : NumberPair(dlpack::kHost, 0);
}

nb::object to_dlpack(const Tensor& tensor, std::optional<intptr_t> stream,
                     std::optional<NumberPair> max_version, std::optional<NumberPair> device,
                     std::optional<bool> copy) {
  const NumberPair own_device = dlpack_device(tensor);
  const bool moves = device && *device != own_device;
  if (moves && (*device != NumberPair(dlpack::kHost, 0) || copy == false))
    throw nb::buffer_error("the tensor is on another device, and can only be copied to the CPU");
  if (tensor.is_conj() && copy == false)
    throw nb::buffer_error("DLPack cannot describe a conjugated view, so it takes a copy");
  const bool copies = moves || copy == true || tensor.is_conj();
  const bool versioned = max_version && max_version->first >= 1;
  const bool read_only = tensor.is_read_only() && !copies;
  if (read_only && !versioned) {
    throw nb::buffer_error(
        "the tensor is read-only, which a consumer from before DLPack 1.0 cannot be told; clone "
        "it");
  }

  Tensor shared = tensor;
  CallerStreams(tensor).run([&] {
    if (copies) shared = moves ? tensor.cpu() : tensor.clone();
  });
  if (shared.is_cuda() && stream != dlpack::kNoOrdering)
    hand_over(shared, stream.value_or(dlpack::kDefaultStream));
  uint64_t flags = 0;
  if (read_only) flags |= dlpack::kReadOnly;
  if (copies) flags |= dlpack::kCopied;
  return versioned ? to_capsule<dlpack::Versioned>(shared, flags)
                   : to_capsule<dlpack::Unversioned>(shared, flags);
}

}  // namespace tenon::python
