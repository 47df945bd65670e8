// A plan: a model made ready for inputs of one set of sizes.
#pragma once

#include <atomic>

#include "program/runtime/schedule.h"
#include "program/runtime/session.h"
#include "program/runtime/staging.h"

namespace tenon::program {

class Plan {
 public:
  /// Is given the outputs, and for each whether it is the receiver's to keep.
  using Receiver = FunctionRef<void(const Values&, const std::vector<bool>&)>;

  /// Unless its graph is generic, the schedule has been compiled for the layouts of `staging`.
  Plan(std::shared_ptr<const Schedule> schedule, Staging staging);

  /// Returns each output as a meta tensor, which is undefined unless the inputs decide its shape.
  std::vector<Tensor> metas_of_outputs();

  /// Compiles the GPU's kernels side by side, which the first call would do one by one.
  void rehearse();

  /// Many threads may call this at once, with inputs that have the plan's key.
  void run(const std::shared_ptr<const Session>& session, TensorList inputs, Receiver receive,
           const Interpreter::Watcher* watcher);

  /// Adds to replay_obstacle() what the last attempt at a capture found.
  std::string why_not_replayed();

 private:
  /// Holds the memory of one call at a time.
  struct Workspace {
    std::weak_ptr<const Session> session;  ///< The captured graph updates this session's buffers.
    CacheKey addresses;                    ///< It also updates these inputs in place.
    std::vector<Tensor> buffers;
    std::optional<cuda::Stream> stream;  ///< This stream used it last.
    std::optional<cuda::Graph> captured;
    Values inputs, outputs;  ///< The captured graph reads and writes these.
  };

  std::unique_ptr<Workspace> take_workspace(const std::shared_ptr<const Session>& session,
                                            CacheKey addresses);
  std::optional<std::string> try_capture(Workspace& workspace, TensorList given);
  void note_capture(const std::string& obstacle, int64_t next_attempt);

  const std::shared_ptr<const Schedule> schedule_;
  const Staging staging_;
  const Device device_;
  std::atomic<int64_t> calls_ = 0;      ///< This counts the calls that have succeeded.
  std::atomic<int64_t> capture_after_;  ///< A capture is tried once `calls_` has reached this.
  ForkSafeMutex mutex_;
  std::string obstacle_;
  std::optional<std::vector<Tensor>> output_metas_;
  std::vector<std::unique_ptr<Workspace>> idle_;
  LruCache<bool> seen_addresses_{64};
};

}  // namespace tenon::program
