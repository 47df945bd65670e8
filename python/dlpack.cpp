#include "dlpack.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <memory>

#include "c_api/dlpack_arrays.h"
#include "caller_streams.h"

namespace tenon::python {
namespace {

void release_import(void* context) {
  const std::unique_ptr<Import> import(static_cast<Import*>(context));
  import->release(import->managed);
}

// On an error the capsule keeps its name, and so its own destructor frees what it holds.
template <class Managed>
Tensor take_over(nb::handle capsule, Device device, std::optional<intptr_t> stream) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  // A producer's deleter takes the GIL itself if it needs it.
  auto import = std::make_unique<Import>(Import{managed, dlpack::call_deleter<Managed>, stream});
  Tensor tensor = dlpack::view_of(managed->array, device, dlpack::is_read_only(*managed),
                                  release_import, import.get());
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

template <class Managed>
void destroy_unless_used(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return;
  const nb::error_scope pending;  // Freeing borrowed memory can run its owner's Python code.
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  managed->deleter(managed);
}

template <class Managed>
nb::object to_capsule(const Tensor& tensor, uint64_t flags) {
  auto* managed = dlpack::exported<Managed>(tensor, flags);
  PyObject* capsule = PyCapsule_New(managed, Managed::kName, destroy_unless_used<Managed>);
  if (capsule == nullptr) {
    managed->deleter(managed);
    throw nb::python_error();
  }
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
  const nb::object place = source.attr("__dlpack_device__")();
  const Device device =
      dlpack::device_of(nb::cast<int>(nb::int_(place[0])), nb::cast<int>(place[1]));
  if (device.is_cpu())
    return from_capsule(producers().attr("request")(source, nb::none()), kCPU, std::nullopt);
  const cuda::Stream ours = cuda::Stream::current(device.index());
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
  return dlpack::place_of(tensor);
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
