// Tensors of more than 2^31 elements. Each input repeats a small block, so each part of a result
// must equal the result for that block.
#include "support.h"

namespace tenon::test {
namespace {

constexpr int64_t kPast = (int64_t{1} << 31) + (1 << 24);

class Large : public OnEachDevice {
 protected:
  ~Large() override { empty_host_cache(); }

  static Tensor block(IntArrayRef sizes) { return randn(sizes, here(kHalf)); }

  static Tensor repeated(const Tensor& block, int64_t dim, int64_t times) {
    std::vector<int64_t> sizes = block.sizes().vec();
    sizes.insert(sizes.begin() + dim, times);
    return block.unsqueeze(dim)
        .expand(sizes)
        .flatten(dim, dim + 1)
        .contiguous(block.suggest_memory_format());
  }

  // `work` must treat all slices along `dim` alike. It receives the input, and the number of blocks
  // in that input.
  static void check(const Tensor& block, int64_t dim,
                    const std::function<Tensor(const Tensor&, int64_t)>& work) {
    const int64_t times = kPast / block.numel() + 1;
    const Tensor expected = work(block, 1).to(kFloat);
    const Tensor result = work(repeated(block, dim, times), times);
    for (const int64_t part : {int64_t{0}, times / 2, times - 2, times - 1}) {
      const Tensor found = result.narrow(dim, part * expected.size(dim), expected.size(dim));
      EXPECT_TRUE(is_near(found, expected, 1e-2)) << "in part " << part << " of " << times;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Large, testing::Values(kCPU, kCUDA), device_name);

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OF_X(result) \
  [&](const Tensor& x, [[maybe_unused]] int64_t times) -> Tensor { return result; }

TEST_P(Large, Pointwise) {
  const Tensor row = block({1001});
  check(block({7, 1001}), 0, OF_X(x * row));
  check(block({7001}), 0, OF_X(x.relu()));
}

TEST_P(Large, Reductions) {
  check(block({7, 1001}), 0, OF_X(x.sum(1)));
  check(block({7, 1001}), 1, OF_X(x.amax(0, true)));
  const Tensor flat = zeros(kPast, here(kHalf));
  flat[-3] = 2;
  EXPECT_EQ(flat.argmax().item<int64_t>(), kPast - 3);
  EXPECT_EQ(flat.sum().item<float>(), 2);
}

TEST_P(Large, Copies) {
  check(block({7, 1001}), 0, OF_X(x.t().contiguous().t()));
  check(block({7, 1001}), 0, OF_X(cat({x.narrow(1, 500, 501), x.narrow(1, 0, 500)}, 1)));
}

TEST_P(Large, Indexing) {
  const Tensor order = randperm(1001, here(kLong));
  check(block({7, 1001}), 0, OF_X(x.index_select(1, order)));
  const Tensor flat = zeros(kPast, here(kHalf)), places = full({1}, kPast - 2, here(kLong));
  flat.index_put_({places}, 5);
  EXPECT_EQ(flat[-2].item<float>(), 5);
  EXPECT_EQ(flat.gather(0, places).item<float>(), 5);
  EXPECT_EQ(flat.index({places}).item<float>(), 5);
}

TEST_P(Large, ScansAndCompaction) {
  check(block({7, 1001}), 0, OF_X(x.cumsum(1)));
  const Tensor flat = zeros(kPast, here(kByte));
  flat[5] = 1;
  flat[-3] = 2;
  EXPECT_EQ(flat.cumsum(0, kByte)[-1].item<int>(), 3);
  EXPECT_EQ(flat.nonzero()[1].item<int64_t>(), kPast - 3);
  EXPECT_EQ(flat.masked_select(flat > 1).item<int>(), 2);
}

TEST_P(Large, Softmax) {
  check(block({7, 1001}), 0, OF_X(x.log_softmax(1)));
  check(block({7, 1001}), 1, OF_X(x.softmax(0)));
}

TEST_P(Large, Norms) {
  check(block({7, 1001}), 0, OF_X(layer_norm(x, 1001)));
  check(block({3, 8, 33, 33}), 0, OF_X(group_norm(x, 2)));
  check(block({3, 8, 33, 33}), 0, OF_X(batch_norm(x, {}, {}, {}, {}, true, 0.1, 1e-5, true)));
}

// The CPU's items and bins for these would take more memory than most machines have.
TEST_P(Large, SelectionAndHistograms) {
  if (!here().device().is_cuda()) GTEST_SKIP() << "only a GPU runs this";
  check(block({7, 5001}), 0, OF_X(std::get<0>(x.topk(3))));
  check(block({7, 101}), 0, OF_X(std::get<0>(x.kthvalue(9))));
  const Tensor flat = zeros(kPast, here(kByte));
  flat[-3] = 2;
  EXPECT_EQ(std::get<1>(flat.topk(2))[0].item<int64_t>(), kPast - 3);
  EXPECT_EQ(flat.argsort()[-1].item<int64_t>(), kPast - 3);
  EXPECT_EQ(flat.bincount()[0].item<int64_t>(), kPast - 1);
}

TEST_P(Large, Pooling) {
  check(block({3, 8, 33, 33}), 0,
        OF_X(reflection_pad2d_backward(x, x.narrow(3, 0, 30), {1, 2, 0, 0})));
  check(block({3, 8, 33, 33}), 0, OF_X(max_pool2d(x, 3)));
  check(block({1, 8, 32, 32}).contiguous(MemoryFormat::ChannelsLast), 2, OF_X(avg_pool2d(x, 4)));
}

TEST_P(Large, GridSampler) {
  const Tensor grid = block({3, 9, 9, 2});
  check(block({3, 8, 33, 33}), 0, OF_X(grid_sampler(x, repeated(grid, 0, times), 0, 0, true)));
  const Tensor points = block({1, 5, 5, 2});
  check(block({1, 8, 33, 33}), 1, OF_X(grid_sampler(x, points, 0, 1, false)));
}

TEST_P(Large, Convolution) {
  const Tensor weight = block({2, 8, 2, 2}) / 4, depthwise = block({8, 1, 3, 3}) / 4;
  check(block({3, 8, 128, 128}), 0, OF_X(conv2d(x, weight, {}, 4)));
  check(block({1, 8, 32, 32}), 2, OF_X(conv2d(x, weight, {}, 4)));
  check(block({3, 8, 128, 128}).contiguous(MemoryFormat::ChannelsLast), 0,
        OF_X(conv2d(x, depthwise, {}, 4, 1, 1, 8)));
}

}  // namespace
}  // namespace tenon::test
