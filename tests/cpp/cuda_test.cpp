// Streams, graphs and device memory.
#include <tenon/extension.h>

#include <cmath>

#include "support.h"

namespace tenon::test {
namespace {

class Cuda : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }

  // Keeps the current stream busy for some tens of milliseconds.
  static void delay() {
    const Tensor large = ones({4096, 4096}, kCUDA);
    for (int i = 0; i < 20; ++i) large.mm(large);
  }
};

TEST_F(Cuda, AGuardSetsTheStreamForAScope) {
  const cuda::Stream before = cuda::Stream::current();
  const cuda::Stream stream;
  {
    const cuda::StreamGuard guard(stream);
    EXPECT_EQ(cuda::Stream::current(), stream);
  }
  EXPECT_EQ(cuda::Stream::current(), before);
}

TEST_F(Cuda, MemoryIsNotReusedWhileAnotherStreamReadsIt) {
  for (const int64_t size : {1 << 10, 1 << 23}) {
    const cuda::Stream other;
    // This compiles the kernels now, which would otherwise take longer than the delay.
    full(size, 7., kCUDA).clone();
    Tensor source = ones(size, kCUDA);
    other.wait(cuda::Stream::current());
    Tensor copy;
    {
      const cuda::StreamGuard guard(other);
      delay();
      copy = source.clone();
    }
    source.reset();
    const Tensor sevens = full(size, 7., kCUDA);
    cuda::synchronize();
    EXPECT_EQ(copy.max().item<float>(), 1);
  }
}

TEST_F(Cuda, MemoryIsNotReusedWhileAnUnknownStreamReadsIt) {
  // The last size is past the allocator's limit.
  for (const int64_t size : {1 << 10, 1 << 10, 1 << 26}) {
    const cuda::Stream other;
    Tensor source = ones(size, kCUDA);
    cuda::record_on_any_stream(source);
    other.wait(cuda::Stream::current());
    Tensor copy;
    {
      const cuda::StreamGuard guard(other);
      delay();
      copy = from_blob(source.data_ptr(), {size}, source.options()).clone();
    }
    source.reset();
    const Tensor sevens = full(size, 7., kCUDA);
    cuda::synchronize();
    EXPECT_EQ(copy.max().item<float>(), 1);
  }
}

TEST_F(Cuda, AKernelHasStaticAndDynamicSharedMemoryPast48KiB) {
  const extension::CudaKernel kernel(R"(__global__ void both(float* out) {
    __shared__ volatile float fixed[8192];
    extern __shared__ volatile float sized[];
    for (int i = 0; i < 8192; ++i) fixed[i] = 1, sized[i] = 2;
    for (int i = 0; i < 8192; ++i) *out += fixed[i] + sized[i];
  })",
                                     "both");
  const Tensor out = zeros(1, kCUDA);
  kernel.launch({{1}, {1}, 32 << 10}, {out});
  EXPECT_EQ(out.item<float>(), 3 * 8192);
  EXPECT_ERROR(kernel.launch({{1}, {1}, 1 << 20}, {out}), "32768 static and 1048576 dynamic bytes");
}

TEST_F(Cuda, AGraphReplaysOnNewInputs) {
  const Tensor input = zeros({2, 8, 6, 6}, kCUDA);
  const Tensor weight = randn({16, 8, 3, 3}, kCUDA);
  const Tensor head = randn({5, 16}, kCUDA);
  const auto network = [&] {
    return std::get<0>(linear(conv2d(input, weight).relu_().mean({2, 3}), head).cumsum(1).sort());
  };
  Tensor output;
  cuda::Graph graph;
  graph.capture([&] { output = network(); });
  for (int round = 0; round < 3; ++round) {
    input.normal_();
    graph.replay();
    EXPECT_TRUE(output.equal(network()));
  }
}

TEST_F(Cuda, AGraphDrawsTheNumbersThatEagerCallsWould) {
  Tensor drawn;
  cuda::Graph graph;
  graph.capture([&] { drawn = rand(100, kCUDA); });
  manual_seed(3);
  const Tensor expected = rand(200);
  manual_seed(3);
  for (const Tensor& half : expected.chunk(2)) {
    graph.replay();
    EXPECT_TRUE(drawn.cpu().equal(half));
  }
}

TEST_F(Cuda, ACaptureRefusesToWaitAndRecovers) {
  const Tensor x = ones(1, kCUDA);
  cuda::Graph graph;
  EXPECT_ERROR(graph.capture([&] { x.item<float>(); }), "while a graph is being captured");
  EXPECT_ERROR(graph.replay(), "nothing has been captured");
  EXPECT_EQ((x + 1).item<float>(), 2);
}

TEST_F(Cuda, AReplayReportsABadIndex) {
  const Tensor table = arange(4, kCUDA);
  const Tensor index = zeros(1, table.options());
  cuda::Graph graph;
  graph.capture([&] { table.take(index); });
  index.fill_(9);
  graph.replay();
  EXPECT_ERROR(cuda::synchronize(), "an earlier take failed on the GPU");
  index.fill_(3);
  graph.replay();
  EXPECT_NO_THROW(cuda::synchronize());
}

TEST_F(Cuda, MemoryIsCountedAndReturned) {
  cuda::empty_cache();
  const size_t allocated = cuda::memory_allocated();
  const size_t reserved = cuda::memory_reserved();
  Tensor large = empty(1 << 28, kCUDA);
  EXPECT_EQ(cuda::memory_allocated() - allocated, large.nbytes());
  large.reset();
  cuda::empty_cache();
  EXPECT_EQ(cuda::memory_allocated(), allocated);
  EXPECT_LE(cuda::memory_reserved(), reserved);
}

TEST_F(Cuda, NativeAttentionOver32768TokensNeedsUnderAGigabyte) {
  globalContext().setUserEnabledCuDNN(false);
  for (const ScalarType dtype : {kBFloat16, kFloat}) {
    const Tensor x = randn({1, 4, 32768, 128}, device(kCUDA).dtype(dtype));
    cuda::empty_cache();
    const size_t before = cuda::memory_reserved();
    const Tensor out = scaled_dot_product_attention(x, x, x, {}, 0, /*is_causal=*/true);
    // The pool keeps what it has taken, so this is the peak.
    EXPECT_LT(cuda::memory_reserved() - before - out.nbytes(), 1e9);
    const Tensor keys = x[0][3].to(kDouble);
    const Tensor expected = (keys.mv(keys[-1]) / std::sqrt(128)).softmax(0).matmul(keys);
    EXPECT_LT((out[0][3][-1] - expected).abs().max().item<double>(), dtype == kFloat ? 1e-4 : 2e-2);
  }
  globalContext().setUserEnabledCuDNN(true);
}

TEST_F(Cuda, RunningOutOfMemoryLeavesItUsable) {
  EXPECT_THROW(empty(int64_t{1} << 40, kCUDA), OutOfMemoryError);
  EXPECT_EQ(ones(3, kCUDA).sum().item<float>(), 3);
}

}  // namespace
}  // namespace tenon::test
