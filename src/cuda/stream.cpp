// The public Stream class, and ordering one stream after another.
#include "cuda/stream.h"

#include <utility>

#include "cuda/context.h"
#include "cuda/fault.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

// Whether ordering `stream` with `other` would spoil a capture on `stream`. The owner of an
// external stream may be capturing on it, and the default stream can never join such a capture.
bool breaks_capture(const StreamState& stream, const StreamState& other) {
  const bool is_external = stream.kind == StreamKind::kBorrowed && stream.native != nullptr;
  const bool other_is_default = other.native == nullptr;
  if (!is_external || !other_is_default) return stream.capture != nullptr;
  const DeviceGuard guard(Device(kCUDA, stream.device));
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream.native, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace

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

Stream::Stream(StreamState& state) : state_(&state) { ++state_->handles; }
Stream::Stream(DeviceIndex device) : Stream(take_stream(resolve(device), StreamKind::kWork)) {}
Stream::Stream(const Stream& other) : Stream(*other.state_) {}

Stream Stream::current(DeviceIndex device) { return current_stream(resolve(device)).handle(); }

Stream Stream::external(void* native, DeviceIndex device) {
  TENON_CHECK(native != cudaStreamPerThread,
              "Stream::external: expected one stream, got cudaStreamPerThread");
  return borrow_stream(static_cast<cudaStream_t>(native), resolve(device)).handle();
}

Stream& Stream::operator=(Stream other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

Stream::~Stream() {
  if (--state_->handles > 0 || state_->kind == StreamKind::kBorrowed) return;
  return_stream(*state_);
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
  device_address(tensor);
}

}  // namespace tenon::cuda
