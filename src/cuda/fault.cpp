#include "cuda/fault.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "cuda/runtime.h"
#include "cuda/status.h"
#include "cuda/stream.h"

namespace tenon::cuda {

int64_t* FaultRecord::words() {
  constexpr int64_t kWords = 4;
  if (int64_t* known = words_) return known;
  const Memory memory = allocate_pinned(kWords * sizeof(int64_t));
  auto* fresh = static_cast<int64_t*>(memory.data);
  std::fill_n(fresh, kWords, 0);
  int64_t* none = nullptr;
  if (!words_.compare_exchange_strong(none, fresh)) memory.release(memory.context);
  return words_;
}

void FaultRecord::throw_pending() {
  int64_t* words = words_;
  if (words == nullptr || std::atomic_ref(words[0]) == 0) return;
  const std::array<int64_t, 3> rest = {words[1], words[2], words[3]};
  const auto* format = std::bit_cast<const char*>(std::atomic_ref(words[0]).exchange(0));
  if (format == nullptr) return;  // Another thread took it.
  fail("an earlier {} failed on the GPU: {}", std::bit_cast<const char*>(rest[0]),
       fmt::format(fmt::runtime(format), rest[1], rest[2]));
}

FaultRecord& graph_faults(DeviceIndex device) {
  static constinit std::array<FaultRecord, kMaxDevices> records = {};
  return records[device];
}

int64_t* fault_record() {
  StreamState& stream = current_stream();
  return (stream.capture != nullptr ? graph_faults(stream.device) : stream.faults).words();
}

}  // namespace tenon::cuda
