// Many threads at once, threads that come and go, fork and exit.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "model_file.h"
#include "support.h"

namespace tenon::test {
namespace {

constexpr int kThreads = 8;

class Concurrent : public OnEachDevice {
 protected:
  Concurrent() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    globalContext().setAllowTF32CuDNN(false);
  }
  ~Concurrent() override { globalContext().setAllowTF32CuDNN(true); }

  static bool on_gpu() { return GetParam() == kCUDA; }

  // Runs `work` in several threads at once. On a GPU, each thread has a stream of its own.
  static void in_threads(const std::function<void(int)>& work) {
    if (on_gpu()) cuda::synchronize();
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        std::optional<cuda::StreamGuard> guard;
        if (on_gpu()) guard.emplace(cuda::Stream());
        EXPECT_EQ(error_of([&] { work(i); }), "(no error)");
        if (on_gpu()) cuda::Stream::current().synchronize();
      });
    }
  }

  // Goes through the allocator's, the kernels' and each vendor's caches.
  static Tensor layers(const Tensor& x, const Tensor& weight) {
    const Tensor image = max_pool2d(conv2d(x, weight).relu_(), 2).flatten(2);
    return scaled_dot_product_attention(image, image, image).matmul(image.mT()).softmax(-1).sum(0);
  }
};
INSTANTIATE_TEST_SUITE_P(, Concurrent, testing::Values(kCPU, kCUDA), device_name);

TEST_P(Concurrent, OperatorsOnSharedWeightsGiveTheResultsOfOneThread) {
  const Tensor weight = randn({8, 4, 3, 3}, here()) / 6;
  std::vector<Tensor> inputs, results(kThreads);
  inputs.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) inputs.push_back(randn({2, 4, 8 + 6 * i, 40}, here()));
  in_threads([&](int i) {
    results[i] = layers(inputs[i], weight);
    for (int call = 1; call < 200; ++call) ASSERT_TRUE(layers(inputs[i], weight).equal(results[i]));
  });
  for (int i = 0; i < kThreads; ++i) EXPECT_TRUE(results[i].equal(layers(inputs[i], weight)));
}

TEST_P(Concurrent, OneProgramServesThemAll) {
  const SmallModel model;
  const Program program = model.load({.device = GetParam(), .cached_shapes = 3});
  std::vector<Tensor> inputs, expected;
  for (int batch = 1; batch <= 4; ++batch) {
    inputs.push_back(randn({batch, 4, 8, 8}, here()));
    expected.push_back(program(inputs.back())[0]);
    EXPECT_TRUE(is_near(expected.back(), model(inputs.back()), 1e-4));
  }
  in_threads([&](int i) {
    for (int call = 0; call < 200; ++call) {
      const size_t which = (i / 3 + call / 25) % inputs.size();
      const Tensor result = program(inputs[which])[0];
      // These wait for the whole device, which CUDA forbids while another thread records a graph.
      if (on_gpu() && i == 0) call % 10 == 0 ? cuda::empty_cache() : cuda::synchronize();
      ASSERT_TRUE(result.equal(expected[which]));
    }
  });
}

TEST_P(Concurrent, TheyDrawDistinctRandomNumbers) {
  const Tensor drawn = empty({kThreads, 50}, here(kLong));
  in_threads([&](int i) {
    for (int call = 0; call < 50; ++call) drawn[i][call].random_();
  });
  EXPECT_EQ(std::get<0>(_unique2(drawn)).numel(), drawn.numel());
}

TEST_P(Concurrent, ThreadsThatComeAndGoLeaveNothing) {
  const Tensor x = randn({2, 4, 64, 64}, here()), weight = randn({8, 4, 3, 3}, here());
  const Program program = SmallModel().load({.device = GetParam()});
  const auto rounds = [&](int count) {
    for (int round = 0; round < count; ++round)
      in_threads([&](int) { layers(x, weight), program(x.narrow(2, 0, 8).narrow(3, 0, 8)); });
  };
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  rounds(10);
  const auto files = count("/proc/self/fd"), threads = count("/proc/self/task");
  const size_t resident = resident_bytes(), reserved = on_gpu() ? cuda::memory_reserved() : 0;
  rounds(40);
  EXPECT_LE(count("/proc/self/fd"), files);
  // The threads of a pool may take a while to end.
  EXPECT_LE(count("/proc/self/task"), threads + kThreads * get_num_threads());
  if (!kSanitized && !kEmulated) {
    EXPECT_LT(resident_bytes(), resident + (32 << 20));
  }
  if (on_gpu()) {
    EXPECT_LE(cuda::memory_reserved(), reserved + (64 << 20));
  }
}

TEST_P(Concurrent, TensorsAndProgramsInStaticStorageEndCleanly) {
  if (kEmulated) GTEST_SKIP() << "it needs a fresh process";
  const auto process = [] {
    static Tensor kept;
    static std::optional<Program> program;
    program = SmallModel().load({.device = GetParam()});
    for (int call = 0; call < 3; ++call) kept = program->run(ones({512, 4, 8, 8}))[0];
    std::exit(0);
  };
  EXPECT_EXIT(process(), testing::ExitedWithCode(0), "^$");
}

TEST_P(Concurrent, AForkedChildHasTheCpuButNoGpu) {
  const Tensor x = randn({4, 4, 96, 96}), weight = randn({8, 4, 3, 3}) / 6;
  const Tensor expected = layers(x, weight);
  Tensor inherited = layers(x.to(here()), weight.to(here()));
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    bool right = is_near(layers(x, weight), expected, 1e-4);
    if (on_gpu()) {
      for (const std::string& message :
           {error_of([&] { inherited + 1; }), error_of([&] { inherited.cpu(); }),
            error_of([&] { x.cuda(); })})
        right &= message.find("forked") != std::string::npos;
    }
    inherited.reset();
    _exit(right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(is_near(inherited, expected, 2e-3));
}

TEST(Capture, AProgramRunsInsideTheCallersGraph) {
  SKIP_WITHOUT_GPU();
  const Program program = SmallModel().load({.device = kCUDA});
  const Tensor x = randn({2, 4, 8, 8}, kCUDA);
  cuda::Graph graph;
  EXPECT_ERROR(graph.capture([&] { program(x); }), "run the program once before");
  program(x);
  Tensor result;
  graph.capture([&] { result = program(x)[0] * 2; });
  for (int round = 0; round < 3; ++round) {
    x.normal_();
    graph.replay();
    EXPECT_TRUE(result.equal(program(x)[0] * 2));
  }
}

}  // namespace
}  // namespace tenon::test
