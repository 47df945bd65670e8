// Ordering a call from Python with the streams of the libraries that share its tensors.
//
// Tenon works on its own current stream. A call must still behave as though it ran on the caller's,
// since the caller may free, overwrite or read shared memory there as soon as the call returns. So
// Tenon's stream waits for PyTorch's and CuPy's current streams before the work, and they wait for
// it afterwards. Where all of them are the default stream, nothing is queued. Where the owner of
// some memory is on a stream that Tenon cannot name, the host waits for the work instead.
#pragma once

#include <functional>

#include "bindings.h"

namespace tenon::python {

/// Loads the module tenon._producers, for producers() to return.
void import_producers();
nb::handle producers();

/// Returns the stream for a handle, or for one of DLPack's numbers for the default streams.
cuda::Stream stream_from_handle(intptr_t handle, DeviceIndex device);

/// Orders one call with the caller's streams. Its functions need the GIL.
class CallerStreams {
 public:
  CallerStreams() = default;
  explicit CallerStreams(TensorList tensors) { add(tensors); }

  /// These add the tensors that the call reads or writes.
  void add(TensorList tensors);
  void add_value(const Value& value);

  /// Runs the call without the GIL.
  void run(const std::function<void()>& work) const;

 private:
  struct OnDevice {
    cuda::Stream ours;
    std::vector<cuda::Stream> theirs = {};  ///< It lists only streams that differ from ours.
    bool host_waits = false;
  };

  OnDevice& on_device(Device device);
  void finish() const;

  std::vector<OnDevice> devices_;
};

}  // namespace tenon::python
