#include "cuda/fault.h"

#include <fmt/core.h>

#include <bit>

#include "core/function_ref.h"
#include "cuda/allocator.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

// Says which thread and stream a fault record serves.
struct Assignment {
  FaultRecord* record;
  const StreamState* stream;
  uint64_t thread;  // It becomes kNoThread once the thread has ended.

  bool has_report() const { return std::atomic_ref(record->format) != 0; }
  bool is_for_this_thread() const { return thread == thread_number() || thread == kNoThread; }
};

struct Assignments {
  std::mutex mutex;
  std::vector<Assignment> all;
};

Assignments& assignments() {
  static auto* const instance = new Assignments;
  return *instance;
}

// Gives up a thread's records when the thread ends.
struct ThreadExit {
  ~ThreadExit() {
    if (forked_after_start()) return;
    const std::lock_guard lock(assignments().mutex);
    for (Assignment& assignment : assignments().all) {
      if (assignment.thread == thread_number()) assignment.thread = kNoThread;
    }
  }
};

// Returns this thread's record for a stream, or takes over an empty one, or returns null.
FaultRecord* find_record(const StreamState& stream) {
  const std::lock_guard lock(assignments().mutex);
  Assignment* spare = nullptr;
  for (Assignment& assignment : assignments().all) {
    if (assignment.stream != &stream) continue;
    if (assignment.thread == thread_number()) return assignment.record;
    if (assignment.thread == kNoThread && !assignment.has_report()) spare = &assignment;
  }
  if (spare == nullptr) return nullptr;
  spare->thread = thread_number();
  return spare->record;
}

FaultRecord* add_record(const StreamState& stream) {
  const DeviceGuard guard(Device(kCUDA, stream.device));
  auto* record = new (allocate_pinned(sizeof(FaultRecord)).data) FaultRecord{};
  record->self = &record->format;
  const std::lock_guard lock(assignments().mutex);
  assignments().all.push_back({record, &stream, thread_number()});
  return record;
}

void throw_first_report(FunctionRef<bool(const Assignment&)> wanted) {
  const std::lock_guard lock(assignments().mutex);
  for (const Assignment& assignment : assignments().all) {
    if (!wanted(assignment) || !assignment.has_report()) continue;
    const FaultRecord report = *assignment.record;
    std::atomic_ref(assignment.record->format).store(0);
    fail("an earlier {} failed on the GPU: {}", std::bit_cast<const char*>(report.name),
         fmt::format(fmt::runtime(std::bit_cast<const char*>(report.format)), report.first,
                     report.second));
  }
}

}  // namespace

uint64_t thread_number() {
  static constinit std::atomic<uint64_t> count = 0;
  static constinit thread_local uint64_t number = 0;
  if (number == 0) [[unlikely]]
    number = ++count;
  return number;
}

FaultRecord& fault_record(const StreamState& stream) {
  static constinit thread_local Assignment last = {};
  if (last.stream != &stream) {
    static thread_local const ThreadExit at_exit;
    FaultRecord* found = find_record(stream);
    last = {found != nullptr ? found : add_record(stream), &stream, thread_number()};
  }
  return *last.record;
}

int64_t* const* fault_slot(DeviceIndex device) {
  const StreamState& stream = current_stream(device);
  return stream.capture != nullptr ? fault_slot_of(*stream.capture) : &fault_record(stream).self;
}

void throw_faults_on(const StreamState& stream) {
  throw_first_report(
      [&](const Assignment& each) { return each.stream == &stream && each.is_for_this_thread(); });
}

void throw_faults_on(DeviceIndex device) {
  throw_first_report([&](const Assignment& each) {
    return each.stream->device == device && each.is_for_this_thread();
  });
}

void throw_faults_of_producer(const Tensor& tensor) {
  const Block* block = block_of(impl(tensor).storage->memory);
  if (block == nullptr || block->producer == kNoThread || block->producer == thread_number())
    return;
  throw_first_report([&](const Assignment& each) {
    return each.stream->device == block->home->device && each.thread == block->producer;
  });
}

}  // namespace tenon::cuda
