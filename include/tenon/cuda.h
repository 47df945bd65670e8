// GPUs, streams, graphs and device memory. A device index of -1 means the current device. In a
// build without CUDA, is_available() is false, device_count() is 0, and the rest throws.
#pragma once

#include <tenon/device.h>

#include <cstddef>
#include <cstdint>

namespace tenon {
class Tensor;
}

namespace tenon::cuda {

namespace detail {
struct StreamState;
struct GraphState;
}  // namespace detail

/// Whether there is a GPU that this build can use. It never throws.
TENON_API bool is_available();
TENON_API int device_count();
TENON_API DeviceIndex current_device();
TENON_API void set_device(DeviceIndex device);

/// Waits for all work on a device. Throws if a kernel of this thread's found bad data there.
TENON_API void synchronize(DeviceIndex device = -1);

/// A Stream is a reference-counted handle to a CUDA stream. Operators run on their thread's current
/// stream, which starts as CUDA's default stream. Order work across streams with wait(). A tensor
/// may be freed while other streams still use it: its memory is not reused until they are done.
class TENON_API Stream {
 public:
  /// Makes a non-blocking stream, which does not synchronise with the default one.
  explicit Stream(DeviceIndex device = -1);
  /// Returns this thread's current stream on a device.
  static Stream current(DeviceIndex device = -1);
  /// Wraps a cudaStream_t, which must outlive every tensor that was used on it.
  static Stream external(void* native, DeviceIndex device = -1);

  Stream(const Stream& other);
  Stream& operator=(Stream other) noexcept;
  ~Stream();

  /// Returns the cudaStream_t.
  void* native() const;
  Device device() const;
  /// Waits for the stream's work. Throws if a kernel of this thread's found bad data in it.
  void synchronize() const;
  /// Whether all the stream's work is done. It does not wait.
  bool query() const;
  /// Makes later work on this stream wait for the work now on `other`. The host does not wait.
  void wait(const Stream& other) const;
  /// Keeps a tensor's memory from reuse until your own work on this stream is done. Tenon's
  /// operators do this themselves.
  void record(const Tensor& tensor) const;

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  friend struct detail::StreamState;
  explicit Stream(detail::StreamState& state);
  detail::StreamState* state_;
};

/// Makes a stream and its device current on this thread for a scope.
class TENON_API StreamGuard {
 public:
  explicit StreamGuard(const Stream& stream);
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard();

 private:
  Stream stream_;
  Stream previous_;
  DeviceIndex previous_device_;
};

/// Records this thread's CUDA operators once, and replays them at a fraction of the host cost.
///
/// Nothing runs during capture. A replay reads and writes the same tensors as the capture did, so
/// copy new inputs into them first. The graph keeps their memory alive. Random operators draw fresh
/// numbers at each replay. An error in the data goes to the thread and the stream of the replay
/// that found it. Copying a value to or from the host throws during capture.
class TENON_API Graph {
 public:
  Graph();
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  /// Captures the operators that `work()` calls, replacing what the graph held.
  template <class Work>
  void capture(Work&& work) {
    capture_begin();
    try {
      work();
    } catch (...) {
      reset();
      throw;
    }
    capture_end();
  }
  /// These do what capture() does, for the operators that this thread calls between them.
  void capture_begin();
  void capture_end();

  /// Queues the captured work on the current stream.
  void replay();
  /// Abandons a capture in progress, and frees what the graph holds.
  void reset() noexcept;

 private:
  detail::GraphState* state_ = nullptr;
};

/// Measures the GPU's time between two points of the current stream.
class TENON_API Timer {
 public:
  /// Marks the start.
  Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  /// Waits for the work queued since the start, and returns how long it took.
  double elapsed_seconds();

 private:
  void* start_ = nullptr;
  void* stop_ = nullptr;
};

/// Does what Stream::record() does, for streams that are unknown or may be destroyed before the
/// tensor is. Its memory is then reused only after a wait for the whole device, which a later
/// allocation makes once enough such memory has been freed.
TENON_API void record_on_any_stream(const Tensor& tensor);

/// Returns the number of bytes that tensors and graphs hold on a device.
TENON_API size_t memory_allocated(DeviceIndex device = -1);
/// Returns the largest memory_allocated() since the start, or since reset_peak_memory_stats().
TENON_API size_t max_memory_allocated(DeviceIndex device = -1);
TENON_API void reset_peak_memory_stats(DeviceIndex device = -1);
/// Returns the number of bytes that Tenon's pool has taken from a device.
TENON_API size_t memory_reserved(DeviceIndex device = -1);
/// Waits for a device, then returns the pool's unused memory to it.
TENON_API void empty_cache(DeviceIndex device = -1);

}  // namespace tenon::cuda
