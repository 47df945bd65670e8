// Each thread's current stream on each device.
#include "cuda/context.h"
#include "cuda/runtime.h"
#include "cuda/stream.h"

namespace tenon::cuda {
namespace {

constinit thread_local std::array<StreamState*, kMaxDevices> current_streams = {};

}  // namespace

StreamState& current_stream(DeviceIndex device) {
  bind_context(device);
  StreamState*& current = current_streams[device];
  if (current == nullptr) [[unlikely]]
    current = &borrow_stream(nullptr, device);
  return *current;
}

StreamState& current_stream() { return current_stream(current_device()); }

bool capturing() { return current_stream().capture != nullptr; }

void check_not_capturing(const char* action) {
  TENON_CHECK(!capturing(), "cannot {} while a graph is being captured", action);
}

StreamGuard::StreamGuard(const Stream& stream)
    : stream_(stream),
      previous_(Stream::current(stream.device().index())),
      previous_device_(current_device()) {
  if (stream.device().index() != previous_device_)
    check(push_context(stream.device().index()), "selecting the device");
  current_streams[stream.device().index()] = &StreamState::of(stream);
}

StreamGuard::~StreamGuard() {
  current_streams[previous_.device().index()] = &StreamState::of(previous_);
  if (stream_.device().index() != previous_device_) {
    pop_context();
  } else if (selected_device() != previous_device_) {
    ignore(cudaSetDevice(previous_device_));  // The scope has called set_device().
  }
}

}  // namespace tenon::cuda
