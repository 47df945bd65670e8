#include "progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>

Progress::Progress(std::string label) {
  if (isatty(STDERR_FILENO) == 0) return;
  ticker_ = std::jthread([label = std::move(label)](const std::stop_token& stop) {
    constexpr const char* kClearLine = "\r\33[K";
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    const auto is_done = [&] { return stop.stop_requested(); };
    int ticks = 0;
    while (!sleeper.wait_for(lock, stop, std::chrono::milliseconds(500), is_done))
      fmt::print(stderr, "{}{}: {:.1f} s", kClearLine, label, 0.5 * ++ticks);
    if (ticks > 0) fmt::print(stderr, "{}", kClearLine);
  });
}
