// Tests that need a second GPU.
#include <dlfcn.h>

#include "model_file.h"
#include "support.h"

namespace tenon::test {
namespace {

constexpr Device kFirst(kCUDA, 0), kSecond(kCUDA, 1);

class TwoGpus : public testing::Test {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    if (cuda::device_count() < 2) GTEST_SKIP() << "it needs two GPUs";
  }
};

TEST_F(TwoGpus, OperatorsRunOnTheOneThatIsNotCurrent) {
  const Tensor x = ones({1, 8, 8, 8}, kSecond);
  const Tensor result = conv2d(x.matmul(x), x);
  EXPECT_EQ(result.device(), kSecond);
  EXPECT_EQ(result.item<float>(), 8 * 512);
  EXPECT_ERROR(x.take(full(1, 999, x.options().dtype(kLong))).cpu(), "an earlier take failed");
  EXPECT_ERROR(x + ones(1, kFirst), "cuda:1");
  EXPECT_EQ(cuda::current_device(), 0);
}

TEST_F(TwoGpus, CopiesBetweenThemAreOrderedWithBothStreams) {
  const Tensor large = ones({4096, 4096}, kFirst);
  for (int round = 1; round < 4; ++round) {
    const Tensor source = large.mm(large).fill_(round);
    const Tensor copy = source.to(kSecond);
    source.zero_();
    EXPECT_EQ((copy + 1).to(kFirst).min().item<float>(), round + 1);
  }
}

TEST_F(TwoGpus, AProcessThatUsesTheSecondHasNoContextOnTheFirst) {
  const auto process = [] {
    {
      const Program program = SmallModel().load({.device = kSecond});
      for (int call = 0; call < 3; ++call) program(ones({2, 4, 8, 8}).pin_memory())[0].cpu();
    }
    cuda::empty_cache(kSecond.index());
    const auto get_state = reinterpret_cast<int (*)(int, unsigned*, int*)>(
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxGetState"));
    unsigned flags = 0;
    int active = 1;
    get_state(kFirst.index(), &flags, &active);
    std::exit(active);
  };
  EXPECT_EXIT(process(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tenon::test
