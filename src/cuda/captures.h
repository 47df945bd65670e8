// Keeping graph captures and device-wide waits apart. CUDA cannot wait for a whole device while any
// thread captures a graph: the wait fails, and invalidates the capture. A Program captures at times
// that its caller does not choose, so the two must exclude each other.
#pragma once

namespace tenon::cuda {

/// Marks a capture for as long as it lives. Its constructor waits until no NoCaptures exists.
class CaptureInProgress {
 public:
  CaptureInProgress();
  CaptureInProgress(const CaptureInProgress&) = delete;
  CaptureInProgress& operator=(const CaptureInProgress&) = delete;
  ~CaptureInProgress();
};

/// Waits for the captures in progress, and holds back new ones for a scope. It throws after ten
/// seconds, since a capture may itself be waiting for this thread.
class NoCaptures {
 public:
  NoCaptures();
  NoCaptures(const NoCaptures&) = delete;
  NoCaptures& operator=(const NoCaptures&) = delete;
  ~NoCaptures();
};

}  // namespace tenon::cuda
