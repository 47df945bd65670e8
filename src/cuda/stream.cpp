#include "cuda/stream.h"

#include <utility>

#include "cuda/context.h"
#include "cuda/fault.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<StreamState*> all;
  std::vector<StreamState*> idle;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

constinit thread_local std::array<StreamState*, kMaxDevices> current_streams = {};

StreamState& borrow(cudaStream_t native, DeviceIndex device) {
  if (native == cudaStreamLegacy) native = nullptr;
  const std::lock_guard lock(registry().mutex);
  for (StreamState* state : registry().all) {
    if (state->native == native && state->device == device) return *state;
  }
  return *registry().all.emplace_back(new StreamState(native, device, StreamKind::kBorrowed));
}

// Whether ordering `stream` with `other` would spoil a capture on `stream`. The owner of an
// external stream may be capturing on it, and the default stream can never join such a capture.
bool breaks_capture(const StreamState& stream, const StreamState& other) {
  if (stream.kind != StreamKind::kBorrowed || other.native != nullptr || stream.native == nullptr)
    return stream.capture != nullptr;
  const DeviceGuard guard(Device(kCUDA, stream.device));
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream.native, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace

StreamState& current_stream(DeviceIndex device) {
  bind_context(device);
  StreamState*& current = current_streams[device];
  if (current == nullptr) [[unlikely]]
    current = &borrow(nullptr, device);
  return *current;
}

StreamState& current_stream() { return current_stream(current_device()); }

Stream take_stream(DeviceIndex device, StreamKind kind) {
  const std::lock_guard lock(registry().mutex);
  for (StreamState* state : registry().idle) {
    if (state->device != device || state->kind != kind) continue;
    std::erase(registry().idle, state);
    return state->handle();
  }
  const DeviceGuard guard(Device(kCUDA, device));
  cudaStream_t native = nullptr;
  check(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return registry().all.emplace_back(new StreamState(native, device, kind))->handle();
}

std::vector<StreamState*> streams_of(DeviceIndex device) {
  const std::lock_guard lock(registry().mutex);
  std::vector<StreamState*> found = registry().all;
  std::erase_if(found, [&](const StreamState* state) { return state->device != device; });
  return found;
}

cudaError_t order_after(const StreamState& waiter, const StreamState& other) noexcept {
  const CleanupGuard on_other(other.device);
  cudaEvent_t event = nullptr;
  cudaError_t status = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  if (status != cudaSuccess) return status;
  status = cudaEventRecord(event, other.native);
  if (status == cudaSuccess) {
    const CleanupGuard on_waiter(waiter.device);
    status = cudaStreamWaitEvent(waiter.native, event);
  }
  ignore(cudaEventDestroy(event));
  return status;
}

bool capturing() { return current_stream().capture != nullptr; }

void check_not_capturing(const char* action) {
  TENON_CHECK(!capturing(), "cannot {} while a graph is being captured", action);
}

Stream::Stream(StreamState& state) : state_(&state) { ++state_->handles; }
Stream::Stream(DeviceIndex device) : Stream(take_stream(resolve(device), StreamKind::kWork)) {}
Stream::Stream(const Stream& other) : Stream(*other.state_) {}

Stream Stream::current(DeviceIndex device) { return current_stream(resolve(device)).handle(); }

Stream Stream::external(void* native, DeviceIndex device) {
  TENON_CHECK(native != cudaStreamPerThread,
              "Stream::external: expected one stream, got cudaStreamPerThread");
  return borrow(static_cast<cudaStream_t>(native), resolve(device)).handle();
}

Stream& Stream::operator=(Stream other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

Stream::~Stream() {
  if (--state_->handles > 0 || state_->kind == StreamKind::kBorrowed) return;
  const std::lock_guard lock(registry().mutex);
  registry().idle.push_back(state_);
}

void* Stream::native() const { return state_->native; }
Device Stream::device() const { return {kCUDA, state_->device}; }

void Stream::synchronize() const {
  TENON_CHECK(state_->capture == nullptr, "cannot wait for a stream that is capturing a graph");
  const DeviceGuard guard(device());
  check(cudaStreamSynchronize(state_->native), "cudaStreamSynchronize");
  throw_faults_on(*state_);
}

bool Stream::query() const {
  TENON_CHECK(state_->capture == nullptr, "cannot query a stream that is capturing a graph");
  const DeviceGuard guard(device());
  const cudaError_t status = cudaStreamQuery(state_->native);
  if (status != cudaErrorNotReady) check(status, "cudaStreamQuery");
  return status == cudaSuccess;
}

void Stream::wait(const Stream& other) const {
  if (*this == other) return;
  TENON_CHECK(!breaks_capture(*state_, *other.state_) && !breaks_capture(*other.state_, *state_),
              "cannot order two streams while one of them is capturing a graph");
  check(order_after(*state_, *other.state_), "cudaStreamWaitEvent");
}

void Stream::record(const Tensor& tensor) const {
  const StreamGuard guard(*this);
  address(tensor);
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

namespace {

void record(void*& event) {
  check_not_capturing("time the device");
  if (event == nullptr)
    check(cudaEventCreate(reinterpret_cast<cudaEvent_t*>(&event)), "cudaEventCreate");
  check(cudaEventRecord(static_cast<cudaEvent_t>(event), current_stream().native),
        "cudaEventRecord");
}

}  // namespace

Timer::Timer() { record(start_); }

Timer::~Timer() {
  for (void* event : {start_, stop_}) {
    if (event != nullptr) ignore(cudaEventDestroy(static_cast<cudaEvent_t>(event)));
  }
}

double Timer::elapsed_seconds() {
  record(stop_);
  auto* stop = static_cast<cudaEvent_t>(stop_);
  check(cudaEventSynchronize(stop), "cudaEventSynchronize");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(start_), stop),
        "cudaEventElapsedTime");
  return milliseconds * 1e-3;
}

}  // namespace tenon::cuda
