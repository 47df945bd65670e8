// Running out of memory.
#include <sys/resource.h>

#include "support.h"

namespace tenon::test {
namespace {

constexpr int64_t kMegabyte = 1 << 20;

Tensor megabytes(int64_t count, Device device = kCPU) {
  return empty(count * kMegabyte, tenon::device(device).dtype(kByte));
}

std::string out_of_memory(const std::function<void()>& work) {
  try {
    work();
  } catch (const OutOfMemoryError& error) {
    return error.what();
  }
  return "(no error)";
}

void exhaust_the_host() {
  ones(1 << 20).sum();  // This starts the threads, whose stacks count against the limit too.
  const rlim_t limit = process_bytes("VmSize") + 600 * kMegabyte;
  const rlimit limits{limit, limit};
  setrlimit(RLIMIT_AS, &limits);
  megabytes(400);
  EXPECT_GE(host_cache_info().bytes, 400 * kMegabyte);
  const Tensor held = megabytes(320);
  EXPECT_EQ(host_cache_info().bytes, 0U);
  EXPECT_THAT(out_of_memory([&] { held + 1; }),
              testing::HasSubstr("add: out of host memory: could not allocate 335544320 bytes"));
  EXPECT_EQ(ones(1 << 20).sum().item<float>(), 1 << 20);
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST(Memory, TheHostsCacheIsEmptiedBeforeAnAllocationFails) {
  if (kSanitized || kEmulated) GTEST_SKIP() << "the address space cannot be limited";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exhaust_the_host(), testing::ExitedWithCode(0), "");
}

TEST(Memory, MoreThanTheMachineHasIsRefused) {
  EXPECT_THAT(out_of_memory([] { megabytes(int64_t{1} << 26); }),
              testing::HasSubstr("out of host memory"));
}

// It takes all of the GPU's memory for a moment, so it is run only by name.
TEST(Memory, DISABLED_AFullGpuGivesBackItsCacheAndRecovers) {
  SKIP_WITHOUT_GPU();
  std::vector<Tensor> held;
  std::string message;
  for (const int64_t size : {4096, 256, 4})
    message = out_of_memory([&] {
      for (;;) held.push_back(megabytes(size, kCUDA));
    });
  EXPECT_THAT(message, testing::ContainsRegex(
                           "could not allocate 4194304 bytes; tensors hold [0-9]+ bytes"));
  held.clear();  // The pool keeps all that memory, and the vendors' libraries have yet to allocate.
  const Tensor x = ones({1, 8, 8, 8}, kCUDA);
  for (const auto& work : std::initializer_list<std::function<Tensor()>>{
           [&] {
             return conv2d(x, x.transpose(0, 1).expand({8, 8, 8, 8}));
           },
           [&] { return x.matmul(x) * 64; }}) {
    out_of_memory(work);
    EXPECT_EQ(work().max().item<float>(), 512);
  }
  cuda::empty_cache();
  EXPECT_LT(cuda::memory_reserved(), 256 * kMegabyte);
}

}  // namespace
}  // namespace tenon::test
