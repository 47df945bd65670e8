// Checks what prepares a transform for cuFFT, with the CPU's kernels in cuFFT's place.
#include <gtest/gtest.h>
#include <tenon/functions.h>

#include "native/engines/fft.h"

namespace tenon::native {
namespace {

void dense_back_end(const Tensor& input, const Tensor& out, int64_t rank, bool is_inverse) {
  EXPECT_TRUE(input.is_contiguous() && out.is_contiguous() && rank <= 2);
  Shape dims;
  for (int64_t dim = input.dim() - rank; dim < input.dim(); ++dim) dims.push_back(dim);
  transform_cpu({input, out, dims, is_inverse, 1});
  if (!out.is_complex()) input.zero_();
}

void expect_same(const Tensor& input, const Tensor& expected, const Shape& dims, bool is_inverse) {
  const Tensor before = input.clone(), out = tenon::empty_like(expected);
  transform_by_last_dims({input, out, dims, is_inverse, 0.5}, 2, dense_back_end);
  EXPECT_TRUE(out.allclose(expected.mul(0.5), 0, 1e-10));
  EXPECT_TRUE(input.equal(before));
}

TEST(FftLayouts, AnyDimsReachTheBackEndAsDenseLastOnes) {
  const Tensor real = tenon::randn({3, 5, 4, 6}, kDouble);
  for (const Shape& dims : {Shape{3}, Shape{1}, Shape{2, 0}, Shape{3, 0, 1}, Shape{0, 1, 2, 3}}) {
    const Tensor half = tenon::_fft_r2c(real, dims, 0, /*onesided=*/true);
    expect_same(real, half, dims, false);
    expect_same(half, tenon::_fft_c2c(half, dims, 0, /*forward=*/false), dims, true);
    expect_same(half, tenon::_fft_c2r(half, dims, 0, real.size(dims.back())), dims, true);
  }
}

}  // namespace
}  // namespace tenon::native
