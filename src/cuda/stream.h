// The state behind a Stream, each thread's current stream, and the pool of streams.
#pragma once

#include <tenon/cuda.h>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "cuda/status.h"

namespace tenon::cuda {

struct Block;

/// Streams that record graphs are pooled apart from the others, so that a block's home stream is
/// never capturing.
enum class StreamKind { kWork, kCapture, kBorrowed };

/// A stream's state is never destroyed, because blocks point to it. An unused stream waits in the
/// pool for its next owner.
struct detail::StreamState {
  StreamState(cudaStream_t native, DeviceIndex device, StreamKind kind)
      : native(native), device(device), kind(kind) {}

  static StreamState& of(const Stream& stream) { return *stream.state_; }
  Stream handle() { return Stream(*this); }

  cudaStream_t native;
  const DeviceIndex device;
  const StreamKind kind;
  std::atomic<int> handles = 0;
  GraphState* capture = nullptr;  ///< The stream is recording this graph, if it is not null.

  std::mutex cache_mutex;
  std::unordered_map<int64_t, std::vector<Block*>> cached;  ///< It holds free blocks by their size.
  int64_t cached_bytes = 0;
};

using detail::StreamState;

/// These return this thread's current stream, on a device that resolve() gave or on the current
/// device.
StreamState& current_stream(DeviceIndex device);
StreamState& current_stream();

/// Returns the state of a stream that Tenon does not own. Null stands for the default stream.
StreamState& borrow_stream(cudaStream_t native, DeviceIndex device);

/// Returns an idle stream of Tenon's own, or else a new one.
Stream take_stream(DeviceIndex device, StreamKind kind);
/// Makes a stream from take_stream() idle, once its last handle has gone.
void return_stream(StreamState& stream);

/// Returns every stream that Tenon has used on a device.
std::vector<StreamState*> streams_of(DeviceIndex device);

/// Makes later work on `waiter` wait for the work now on `other`.
cudaError_t order_after(const StreamState& waiter, const StreamState& other) noexcept;

/// Throws "cannot `action` while a graph is being captured" if one is.
void check_not_capturing(const char* action);

}  // namespace tenon::cuda
