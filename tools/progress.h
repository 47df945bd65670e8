// Showing that a long step is still running.
#pragma once

#include <string>
#include <thread>

/// While it lives, and once half a second has passed, it shows a label and the time so far. It
/// shows nothing unless the standard error is a terminal.
class Progress {
 public:
  explicit Progress(std::string label);

 private:
  std::jthread ticker_;
};
