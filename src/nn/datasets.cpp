// MNIST's files, and the samplers.
#include <tenon/data/datasets.h>
#include <tenon/data/samplers.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "core/shape.h"

namespace tenon::data {
namespace {

// An IDX file has two zeros, a dtype, a rank, big-endian sizes, and then the elements.
Tensor read_idx(const std::filesystem::path& path, int rank) {
  std::ifstream file(path, std::ios::binary);
  TENON_CHECK(file.is_open(), "MNIST: cannot open {}", path.string());
  const auto next = [&] {
    int64_t number = 0;
    for (int i = 0; i < 4; ++i) number = number << 8 | (file.get() & 0xff);
    return number;
  };
  constexpr int64_t kBytes = 0x800;
  TENON_CHECK(
      next() == kBytes + rank,
      "MNIST: {} is no IDX file of bytes with {} dimensions; if it is compressed, unpack it",
      path.string(), rank);
  Shape sizes;
  double count = 1;
  for (int dim = 0; dim < rank; ++dim) {
    sizes.push_back(next());
    count *= static_cast<double>(sizes.back());
  }
  TENON_CHECK(count + 4 * (rank + 1) == static_cast<double>(std::filesystem::file_size(path)),
              "MNIST: the length of {} does not fit its shape {}", path.string(), sizes);
  Tensor bytes = tenon::empty(sizes, kByte);
  TENON_CHECK(file.read(static_cast<char*>(bytes.data_ptr()), bytes.numel()),
              "MNIST: cannot read {}", path.string());
  return bytes;
}

}  // namespace

datasets::MNIST::MNIST(const std::string& folder, Mode mode) : mode_(mode) {
  const auto path = [&](const char* name) {
    return std::filesystem::path(folder) /
           fmt::format("{}-{}-ubyte", is_train() ? "train" : "t10k", name);
  };
  images_ = read_idx(path("images-idx3"), 3).unsqueeze(1).to(kFloat).div_(255);
  targets_ = read_idx(path("labels-idx1"), 1).to(kLong);
  TENON_CHECK(images_.size(0) == targets_.size(0), "MNIST: {} has {} images and {} labels", folder,
              images_.size(0), targets_.size(0));
}

Example<> datasets::MNIST::get(size_t index) {
  return {images_[static_cast<int64_t>(index)], targets_[static_cast<int64_t>(index)]};
}

namespace samplers {

void SequentialSampler::reset(std::optional<size_t> new_size) {
  size_ = new_size.value_or(size_);
  taken_ = 0;
  order_.reset();
}

std::optional<std::vector<size_t>> SequentialSampler::next(size_t batch_size) {
  if (!order_.defined()) order_ = order(static_cast<int64_t>(size_)).contiguous();
  const size_t count = std::min(batch_size, static_cast<size_t>(order_.numel()) - taken_);
  if (count == 0) return nullopt;
  const int64_t* first = order_.data_ptr<int64_t>() + std::exchange(taken_, taken_ + count);
  return std::vector<size_t>(first, first + count);
}

Tensor SequentialSampler::order(int64_t size) const { return tenon::arange(size, kLong); }
Tensor RandomSampler::order(int64_t size) const { return tenon::randperm(size, kLong); }

DistributedSequentialSampler::DistributedSequentialSampler(size_t size, size_t num_replicas,
                                                           size_t rank, bool allow_duplicates)
    : SequentialSampler(size),
      replicas_(num_replicas),
      rank_(rank),
      allows_duplicates_(allow_duplicates) {
  TENON_CHECK(rank < num_replicas, "expected a rank below {}, got {}", num_replicas, rank);
}

Tensor DistributedSequentialSampler::order(int64_t size) const {
  return share_of(tenon::arange(size, kLong));
}

Tensor DistributedSequentialSampler::share_of(const Tensor& all) const {
  const auto replicas = static_cast<int64_t>(replicas_);
  const int64_t count =
      allows_duplicates_ ? ceil_div(all.numel(), replicas) : all.numel() / replicas;
  return all.take(tenon::arange(count, kLong)
                      .add_(count * rank_)
                      .remainder_(std::max<int64_t>(all.numel(), 1)));
}

void DistributedRandomSampler::reset(std::optional<size_t> new_size) {
  if (last_epoch_ == epoch() && index() > 0) set_epoch(epoch() + 1);
  last_epoch_ = epoch();
  SequentialSampler::reset(new_size);
}

Tensor DistributedRandomSampler::order(int64_t size) const {
  return share_of(tenon::randperm(size, Generator(epoch()), kLong));
}

}  // namespace samplers

}  // namespace tenon::data
