// The list of every stream that Tenon has used, from which idle streams are handed out again.
#include "cuda/runtime.h"
#include "cuda/stream.h"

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

}  // namespace

StreamState& borrow_stream(cudaStream_t native, DeviceIndex device) {
  if (native == cudaStreamLegacy) native = nullptr;
  const std::lock_guard lock(registry().mutex);
  for (StreamState* state : registry().all) {
    if (state->native == native && state->device == device) return *state;
  }
  return *registry().all.emplace_back(new StreamState(native, device, StreamKind::kBorrowed));
}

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

void return_stream(StreamState& stream) {
  const std::lock_guard lock(registry().mutex);
  registry().idle.push_back(&stream);
}

std::vector<StreamState*> streams_of(DeviceIndex device) {
  const std::lock_guard lock(registry().mutex);
  std::vector<StreamState*> found = registry().all;
  std::erase_if(found, [&](const StreamState* state) { return state->device != device; });
  return found;
}

}  // namespace tenon::cuda
