// Errors that kernels find in their data.
//
// A trap would ruin the process's CUDA context, so a kernel skips the element and leaves a report
// in host memory instead, which a later wait throws. Each thread has its own record for each
// stream, so that a report reaches the caller whose work caused it. Another thread gets the report
// only after that caller has ended, or through throw_faults_of_producer().
#pragma once

#include "cuda/stream.h"

namespace tenon::cuda {

/// A record lives in pinned host memory, and is never freed. Kernels write its first four words,
/// and never overwrite an earlier report.
struct FaultRecord {
  int64_t format;  ///< This is the address of a format string, or 0 while there is no report.
  int64_t name;    ///< This is the address of an operator's name.
  int64_t first, second;  ///< These two numbers fill the format string.
  int64_t* self;  ///< It points to the record. Outside a graph, this field is the fault_slot().
};

/// Returns a number that identifies the calling thread. No number is used twice.
uint64_t thread_number();
inline constexpr uint64_t kNoThread = 0;

/// Returns the record for the work that this thread queues on `stream`.
FaultRecord& fault_record(const StreamState& stream);

/// Returns the device memory in which a graph's kernels find the record for the current replay.
int64_t* const* fault_slot_of(detail::GraphState& graph);

/// These throw and clear the first report that belongs to this thread, or to one that has ended.
void throw_faults_on(const StreamState& stream);
void throw_faults_on(DeviceIndex device);

}  // namespace tenon::cuda
