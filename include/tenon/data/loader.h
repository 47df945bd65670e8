// Iterating over a dataset's batches, which threads can prepare ahead.
#pragma once

#include <tenon/data/samplers.h>
#include <tenon/nn/options.h>

#include <chrono>
#include <functional>
#include <memory>

namespace tenon::data {

struct DataLoaderOptions {
  DataLoaderOptions() = default;
  DataLoaderOptions(size_t batch_size) : batch_size_(batch_size) {}

  TENON_OPTION(size_t, batch_size) = 1;
  /// Each worker is a thread with its own copy of the dataset. With none, the caller does the work.
  TENON_OPTION(size_t, workers) = 0;
  /// At most this many batches are prepared ahead. The default is two for each worker.
  TENON_OPTION(std::optional<size_t>, max_jobs);
  TENON_OPTION(std::optional<std::chrono::milliseconds>, timeout);
  /// Batches always come in the sampler's order, whatever this says.
  TENON_OPTION(bool, enforce_ordering) = true;
  TENON_OPTION(bool, drop_last) = false;
};

/// Runs jobs on threads, and hands their results back in order.
class TENON_API Workers {
 public:
  /// A job is given its thread's number.
  using Job = std::function<std::shared_ptr<void>(size_t)>;

  explicit Workers(size_t count);
  /// It waits for the jobs that have begun.
  ~Workers();

  void submit(Job job);
  size_t pending() const;
  /// Returns the oldest job's result, or throws its exception.
  std::shared_ptr<void> take(std::optional<std::chrono::milliseconds> timeout);
  /// Forgets all the pending jobs.
  void cancel();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <class Dataset, class Sampler>
class StatelessDataLoader {
 public:
  using BatchType = typename Dataset::BatchType;

  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using difference_type = std::ptrdiff_t;
    using value_type = BatchType;
    using pointer = BatchType*;
    using reference = BatchType&;

    explicit Iterator(StatelessDataLoader* loader = nullptr) : loader_(loader) {
      if (loader != nullptr) ++*this;
    }

    BatchType& operator*() const { return *batch_; }
    BatchType* operator->() const { return batch_.get(); }
    Iterator& operator++() {
      batch_ = loader_->next();
      return *this;
    }
    bool operator==(const Iterator& other) const { return batch_ == other.batch_; }

   private:
    StatelessDataLoader* loader_;
    std::shared_ptr<BatchType> batch_;
  };

  StatelessDataLoader(Dataset dataset, Sampler sampler, DataLoaderOptions options)
      : options_(options), sampler_(std::move(sampler)), workers_(options.workers()) {
    if (options.batch_size() == 0) throw Error("expected a positive batch_size, got 0");
    for (size_t i = 1; i < options.workers(); ++i) {
      if constexpr (std::is_copy_constructible_v<Dataset>) {
        datasets_.push_back(std::make_unique<Dataset>(dataset));
      } else {
        throw Error("expected a dataset that can be copied, for more than one worker");
      }
    }
    datasets_.push_back(std::make_unique<Dataset>(std::move(dataset)));
  }

  /// Starts an epoch, and abandons any that is unfinished.
  Iterator begin() {
    workers_.cancel();
    sampler_.reset(nullopt);
    return Iterator(this);
  }
  Iterator end() { return Iterator(); }
  const DataLoaderOptions& options() const { return options_; }
  Sampler& sampler() { return sampler_; }

 private:
  std::shared_ptr<BatchType> next() {
    const size_t ahead =
        options_.workers() == 0 ? 1 : options_.max_jobs().value_or(2 * options_.workers());
    while (workers_.pending() < std::max<size_t>(ahead, 1)) {
      auto indices = sampler_.next(options_.batch_size());
      if (!indices || (options_.drop_last() && indices->size() < options_.batch_size())) break;
      workers_.submit([this, request = std::move(*indices)](size_t worker) {
        return std::make_shared<BatchType>(datasets_[worker]->get_batch(request));
      });
    }
    if (workers_.pending() == 0) return nullptr;
    return std::static_pointer_cast<BatchType>(workers_.take(options_.timeout()));
  }

  DataLoaderOptions options_;
  Sampler sampler_;
  std::vector<std::unique_ptr<Dataset>> datasets_;
  Workers workers_;  // It comes last, so its threads end before the datasets do.
};

template <class Dataset, class Sampler>
requires requires { typename Sampler::BatchRequestType; }
auto make_data_loader(Dataset dataset, Sampler sampler, DataLoaderOptions options) {
  return std::make_unique<StatelessDataLoader<Dataset, Sampler>>(std::move(dataset),
                                                                 std::move(sampler), options);
}

template <class Sampler = samplers::RandomSampler, class Dataset>
auto make_data_loader(Dataset dataset, DataLoaderOptions options = {}) {
  const std::optional<size_t> size = dataset.size();
  if (!size) throw Error("make_data_loader: expected a dataset that has a size, or a sampler");
  return make_data_loader(std::move(dataset), Sampler(*size), options);
}

}  // namespace tenon::data
