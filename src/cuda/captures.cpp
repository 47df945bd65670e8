#include "cuda/captures.h"

#include <condition_variable>

#include "core/check.h"

namespace tenon::cuda {
namespace {

constexpr std::chrono::seconds kLongestWait(10);

struct Counts {
  std::mutex mutex;
  std::condition_variable changed;
  int captures = 0, waits = 0;
};

Counts& counts() {
  static auto* const instance = new Counts;
  return *instance;
}

void leave(int& count) {
  const std::lock_guard lock(counts().mutex);
  --count;
  counts().changed.notify_all();
}

}  // namespace

CaptureInProgress::CaptureInProgress() {
  std::unique_lock lock(counts().mutex);
  // The capture is counted before it waits, or overlapping device waits could starve it.
  ++counts().captures;
  counts().changed.wait(lock, [] { return counts().waits == 0; });
}

CaptureInProgress::~CaptureInProgress() { leave(counts().captures); }

NoCaptures::NoCaptures() {
  std::unique_lock lock(counts().mutex);
  TENON_CHECK(counts().changed.wait_for(lock, kLongestWait, [] { return counts().captures == 0; }),
              "cannot wait for the device while another thread is capturing a graph; wait for a "
              "stream instead");
  ++counts().waits;
}

NoCaptures::~NoCaptures() { leave(counts().waits); }

}  // namespace tenon::cuda
