// Errors that kernels find in their data.
//
// A trap would ruin the process's CUDA context, so a kernel skips the element and leaves a report
// in host memory instead, which a later wait throws. Each thread has its own record for each
// stream, so that a report reaches the caller whose work caused it. Another thread gets it only
// after that one has ended, or through throw_faults_of_producer().
#pragma once

#include "cuda/stream.h"

namespace tenon::cuda {

/// Lives in pinned host memory, and is never freed. Kernels write it as four words, and keep the
/// first report.
struct FaultRecord {
  int64_t format;         ///< The address of a message's format, or 0 while there is no report.
  int64_t name;           ///< The address of an operator's name.
  int64_t first, second;  ///< Two numbers for the format.
  int64_t* self;          ///< The record's address. Outside a graph, this is the fault_slot().
};

/// Identifies the calling thread. No number is used twice.
uint64_t thread_number();
inline constexpr uint64_t kNoThread = 0;

/// The record for the work that this thread queues on `stream`.
FaultRecord& fault_record(const StreamState& stream);

/// The device memory in which the graph's kernels find the record of the replay that runs them.
int64_t* const* fault_slot_of(detail::GraphState& graph);

/// These throw the first report of this thread's, or of one that has ended, and clear it.
void throw_faults_on(const StreamState& stream);
void throw_faults_on(DeviceIndex device);

}  // namespace tenon::cuda
