// The threads of a data loader.
#include <tenon/data/loader.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "core/check.h"

namespace tenon::data {

struct Workers::State {
  using Task = std::packaged_task<std::shared_ptr<void>(size_t)>;

  void serve(size_t number, const std::stop_token& stop) {
    std::unique_lock lock(mutex);
    while (has_task.wait(lock, stop, [&] { return !waiting.empty(); })) {
      Task task = take_task();
      lock.unlock();
      task(number);
      lock.lock();
    }
  }

  Task take_task() {
    Task task = std::move(waiting.front());
    waiting.pop_front();
    return task;
  }

  std::mutex mutex;
  std::condition_variable_any has_task;
  std::deque<Task> waiting;
  std::deque<std::future<std::shared_ptr<void>>> results;
  std::vector<std::jthread> threads;
};

Workers::Workers(size_t count) : state_(std::make_unique<State>()) {
  for (size_t number = 0; number < count; ++number)
    state_->threads.emplace_back([state = state_.get(), number](const std::stop_token& stop) {
      state->serve(number, stop);
    });
}

Workers::~Workers() { cancel(); }

void Workers::submit(Job job) {
  const std::lock_guard lock(state_->mutex);
  state_->results.push_back(state_->waiting.emplace_back(std::move(job)).get_future());
  state_->has_task.notify_one();
}

size_t Workers::pending() const { return state_->results.size(); }

std::shared_ptr<void> Workers::take(std::optional<std::chrono::milliseconds> timeout) {
  if (state_->threads.empty()) state_->take_task()(0);
  TENON_CHECK(!timeout || state_->results.front().wait_for(*timeout) == std::future_status::ready,
              "the data loader's workers made no batch within {} ms", timeout->count());
  auto result = std::move(state_->results.front());
  state_->results.pop_front();
  return result.get();
}

void Workers::cancel() {
  const std::lock_guard lock(state_->mutex);
  state_->waiting.clear();
  state_->results.clear();
}

}  // namespace tenon::data
