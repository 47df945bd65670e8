#include "cuda/captures.h"

#include <condition_variable>

#include "core/check.h"

namespace tenon::cuda {
namespace {

constexpr std::chrono::seconds kPatience(10);

struct Turns {
  std::mutex mutex;
  std::condition_variable changed;
  int captures = 0, waits = 0;
};

Turns& turns() {
  static auto* const instance = new Turns;
  return *instance;
}

void leave(int& count) {
  const std::lock_guard lock(turns().mutex);
  --count;
  turns().changed.notify_all();
}

}  // namespace

CaptureMark::CaptureMark() {
  std::unique_lock lock(turns().mutex);
  ++turns().captures;  // At once, or waits that overlap could hold it back for ever.
  turns().changed.wait(lock, [] { return turns().waits == 0; });
}

CaptureMark::~CaptureMark() { leave(turns().captures); }

NoCaptures::NoCaptures() {
  std::unique_lock lock(turns().mutex);
  TENON_CHECK(turns().changed.wait_for(lock, kPatience, [] { return turns().captures == 0; }),
              "cannot wait for the device while another thread is capturing a graph; wait for a "
              "stream instead");
  ++turns().waits;
}

NoCaptures::~NoCaptures() { leave(turns().waits); }

}  // namespace tenon::cuda
