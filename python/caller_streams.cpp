#include "caller_streams.h"

#include <algorithm>

#include "c_api/dlpack_abi.h"
#include "dlpack.h"

namespace tenon::python {
namespace {

constinit PyObject* producers_module = nullptr;  // It is kept for the rest of the process.

// The per-thread default stream synchronises with the default stream, so the latter can stand for
// both.
void* native_stream(intptr_t handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the protocol passes a stream as an integer.
  return handle <= dlpack::kPerThreadStream ? nullptr : reinterpret_cast<void*>(handle);
}

}  // namespace

void import_producers() {
  producers_module = nb::module_::import_("tenon._producers").release().ptr();
}

nb::handle producers() { return producers_module; }

cuda::Stream stream_from_handle(intptr_t handle, DeviceIndex device) {
  return cuda::Stream::external(native_stream(handle), device);
}

CallerStreams::OnDevice& CallerStreams::on_device(Device device) {
  for (OnDevice& known : devices_) {
    if (known.ours.device() == device) return known;
  }
  OnDevice& added = devices_.emplace_back(OnDevice{cuda::Stream::current(device.index())});
  const nb::object handles = producers().attr("current_streams")(int{device.index()});
  for (const nb::handle item : handles) {
    const auto handle = nb::cast<intptr_t>(item);
    if (native_stream(handle) != added.ours.native())
      added.theirs.push_back(stream_from_handle(handle, device.index()));
  }
  return added;
}

void CallerStreams::add(TensorList tensors) {
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined() || !tensor.is_cuda()) continue;
    OnDevice& streams = on_device(tensor.device());
    const Import* import = import_of(tensor);
    if (import == nullptr) continue;
    // The owner's allocator reuses freed memory on the stream that it came from.
    const auto is_owners = [&](const cuda::Stream& stream) {
      return import->stream && native_stream(*import->stream) == stream.native();
    };
    if (!is_owners(streams.ours) && std::ranges::none_of(streams.theirs, is_owners))
      streams.host_waits = true;
  }
}

void CallerStreams::add_value(const Value& value) {
  if (const auto* tensor = value.get_if<Tensor>()) add(*tensor);
  if (const auto* list = value.get_if<Value::List>()) {
    for (const Value& item : *list) add_value(item);
  }
}

void CallerStreams::run(const std::function<void()>& work) const {
  const nb::gil_scoped_release unlocked;
  for (const OnDevice& streams : devices_) {
    for (const cuda::Stream& theirs : streams.theirs) streams.ours.wait(theirs);
  }
  try {
    work();
  } catch (...) {
    finish();  // A part of the work may have been queued.
    throw;
  }
  finish();
}

void CallerStreams::finish() const {
  for (const OnDevice& streams : devices_) {
    for (const cuda::Stream& theirs : streams.theirs) theirs.wait(streams.ours);
  }
  for (const OnDevice& streams : devices_) {
    if (streams.host_waits) streams.ours.synchronize();
  }
}

}  // namespace tenon::python
