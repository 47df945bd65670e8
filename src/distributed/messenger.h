// The thread that makes all of a process's MPI calls, in order, beside the caller's own work.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "mpi/world.h"

namespace tenon::distributed {

class Messenger {
 public:
  explicit Messenger(std::chrono::milliseconds timeout);
  /// Unless an exception is in flight, it tells the others that this process leaves, and waits for
  /// them to do the same.
  ~Messenger();

  /// Queues `work`, which runs once every process has come with the same `description`. If one
  /// comes with another or does not come, or if the work fails, the job ends with a message.
  std::shared_future<void> send(std::string description, std::function<void()> work = nullptr);

  const mpi::World& world() const { return world_; }

 private:
  void serve(const std::stop_token& stop);
  void agree_on(const std::string& description) const;

  mpi::World world_;
  const std::chrono::milliseconds timeout_;
  const int earlier_exceptions_ = std::uncaught_exceptions();
  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace tenon::distributed
