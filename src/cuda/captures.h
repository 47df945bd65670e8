// CUDA cannot wait for a whole device while any thread captures a graph: the wait fails, and spoils
// the capture. A Program captures at times that its caller does not choose, so the two take turns.
#pragma once

namespace tenon::cuda {

/// Lives as long as a capture does.
class CaptureInProgress {
 public:
  CaptureInProgress();
  CaptureInProgress(const CaptureInProgress&) = delete;
  CaptureInProgress& operator=(const CaptureInProgress&) = delete;
  ~CaptureInProgress();
};

/// Waits for the captures in progress, and holds back new ones for a scope. Throws after some
/// seconds, since a capture may itself be waiting for this thread.
class NoCaptures {
 public:
  NoCaptures();
  NoCaptures(const NoCaptures&) = delete;
  NoCaptures& operator=(const NoCaptures&) = delete;
  ~NoCaptures();
};

}  // namespace tenon::cuda
