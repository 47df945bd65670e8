// Errors that kernels find in their data. A trap would ruin the process's CUDA context, so a
// kernel skips the element and leaves a report in host memory instead.
#pragma once

#include <tenon/device.h>

#include <atomic>

namespace tenon::cuda {

/// The words that fault_record() describes. They are never freed.
class FaultRecord {
 public:
  int64_t* words();
  /// Throws the report, if there is one, and clears it.
  void throw_pending();

 private:
  std::atomic<int64_t*> words_ = nullptr;
};

/// Where captured kernels report, as a graph may be replayed on any stream.
FaultRecord& graph_faults(DeviceIndex device);

}  // namespace tenon::cuda
