#include "distributed/messenger.h"

#include "core/check.h"

namespace tenon::distributed {

Messenger::Messenger(std::chrono::milliseconds timeout)
    : timeout_(timeout), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

Messenger::~Messenger() {
  // To end the job now would lose the exception's message. mpirun ends it when this process exits.
  if (std::uncaught_exceptions() > earlier_exceptions_ && world_.size > 1) {
    world_.is_abandoned = true;
  } else {
    send("left the group").wait();
  }
}

std::shared_future<void> Messenger::send(std::string description, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  has_task_.notify_one();
  return tasks_
      .emplace_back([this, description = std::move(description), work = std::move(work)] {
        try {
          agree_on(description);
          if (work != nullptr) work();
        } catch (const std::exception& error) {
          world_.abort(error.what());
        }
      })
      .get_future();
}

void Messenger::serve(const std::stop_token& stop) {
  const NoGradGuard no_grad;
  std::unique_lock lock(mutex_);
  while (has_task_.wait(lock, stop, [&] { return !tasks_.empty(); })) {
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

void Messenger::agree_on(const std::string& description) const {
  constexpr int64_t kLength = 96;
  const Tensor own = zeros(kLength, kByte), all = empty({world_.size, kLength}, kByte);
  description.copy(static_cast<char*>(own.data_ptr()), kLength - 1);
  TENON_CHECK(world_.try_all_gather(all, own, timeout_),
              "it has {}, and another rank did not come within {} ms", description,
              timeout_.count());
  for (int rank = 0; rank < world_.size; ++rank) {
    const std::string_view other = static_cast<const char*>(all.data_ptr()) + rank * kLength;
    TENON_CHECK(other == static_cast<const char*>(own.data_ptr()), "it has {}, but rank {} has {}",
                description, rank, other);
  }
}

}  // namespace tenon::distributed
