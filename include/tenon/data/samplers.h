// The orders in which a loader takes a dataset's examples.
#pragma once

#include <tenon/tensor.h>

namespace tenon::data::samplers {

template <class BatchRequest = std::vector<size_t>>
class Sampler {
 public:
  using BatchRequestType = BatchRequest;

  virtual ~Sampler() = default;
  /// Starts an epoch.
  virtual void reset(std::optional<size_t> new_size) = 0;
  /// Returns the indices of the next batch, or nothing at the end of the epoch.
  virtual std::optional<BatchRequest> next(size_t batch_size) = 0;
};

class TENON_API SequentialSampler : public Sampler<> {
 public:
  explicit SequentialSampler(size_t size) : size_(size) {}

  void reset(std::optional<size_t> new_size = nullopt) override;
  std::optional<std::vector<size_t>> next(size_t batch_size) override;
  /// Returns the number of examples taken in this epoch.
  size_t index() const { return taken_; }

 protected:
  /// Returns an epoch's int64 indices.
  virtual Tensor order(int64_t size) const;

 private:
  size_t size_, taken_ = 0;
  Tensor order_;
};

/// Shuffles with the default generator, at the first batch of each epoch.
class TENON_API RandomSampler : public SequentialSampler {
 public:
  using SequentialSampler::SequentialSampler;

 protected:
  Tensor order(int64_t size) const override;
};

/// Gives each of several processes an equal share. With `allow_duplicates` the first examples
/// repeat to fill the last share, and otherwise the last examples are left out.
class TENON_API DistributedSequentialSampler : public SequentialSampler {
 public:
  explicit DistributedSequentialSampler(size_t size, size_t num_replicas = 1, size_t rank = 0,
                                        bool allow_duplicates = true);

  void set_epoch(size_t epoch) { epoch_ = epoch; }
  size_t epoch() const { return epoch_; }

 protected:
  Tensor order(int64_t size) const override;
  Tensor share_of(const Tensor& all) const;

 private:
  size_t replicas_, rank_, epoch_ = 0;
  bool allows_duplicates_;
};

/// Shuffles with the epoch as the seed, so all the processes agree. Each reset() after the first
/// starts the next epoch, unless set_epoch() has named another.
class TENON_API DistributedRandomSampler : public DistributedSequentialSampler {
 public:
  using DistributedSequentialSampler::DistributedSequentialSampler;

  void reset(std::optional<size_t> new_size = nullopt) override;

 protected:
  Tensor order(int64_t size) const override;

 private:
  std::optional<size_t> last_epoch_;
};

}  // namespace tenon::data::samplers
