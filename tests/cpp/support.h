// What the tests of the public API share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tenon/tenon.h>

#include <string>
#include <vector>

#include "environment.h"

#define SKIP_WITHOUT_GPU()          \
  if (!tenon::cuda::is_available()) \
  GTEST_SKIP() << (tenon::hasCUDA() ? "there is no GPU" : "this variant has no CUDA")

#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT(tenon::test::error_of([&] { statement; }), testing::HasSubstr(text))

namespace tenon::test {

using Values = std::vector<double>;
using Sizes = std::vector<int64_t>;

inline Values values_of(const Tensor& tensor) {
  const Tensor dense = tensor.to(kCPU, kDouble).contiguous();
  return {dense.data_ptr<double>(), dense.data_ptr<double>() + dense.numel()};
}

/// Whether each element's error is at most `tolerance` times the mean of two magnitudes, which are
/// its own and the largest element's.
inline bool is_near(const Tensor& actual, const Tensor& expected, double tolerance) {
  const Tensor exact = expected.to(kCPU, kDouble);
  const double largest = exact.abs().max().item<double>();
  return actual.to(kCPU, kDouble).allclose(exact, tolerance / 2, tolerance / 2 * largest);
}

template <class Work>
std::string error_of(Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

/// Runs each test on the CPU and on a GPU.
class OnEachDevice : public testing::TestWithParam<DeviceType> {
 protected:
  void SetUp() override {
    if (GetParam() == kCUDA) {
      SKIP_WITHOUT_GPU();
    }
  }

  static TensorOptions here(ScalarType dtype = kFloat) { return device(GetParam()).dtype(dtype); }

  /// Returns 0, 1, 2... in this shape.
  static Tensor counting(IntArrayRef sizes) {
    const Tensor result = empty(sizes, here());
    return result.copy_(arange(result.numel(), here()).view(sizes));
  }
};

inline std::string device_name(const testing::TestParamInfo<DeviceType>& info) {
  return Device(info.param).str();
}

}  // namespace tenon::test
