// How operators behave in C++: spellings, errors and indexing. tests/python checks their values.
#include <complex>

#include "support.h"

namespace tenon::test {
namespace {

using indexing::Ellipsis;
using indexing::None;
using indexing::Slice;

class Operators : public OnEachDevice {};
INSTANTIATE_TEST_SUITE_P(, Operators, testing::Values(kCPU, kCUDA), device_name);

TEST_P(Operators, ArithmeticMixesTensorsAndNumbers) {
  Tensor x = counting(3);
  x += 1;
  EXPECT_EQ(values_of((12 / x - x * 2 + -x) * (x > 1)), (Values{0, 0, -5}));
  EXPECT_EQ((x.to(kBFloat16) * 0.5).scalar_type(), kBFloat16);
}

TEST_P(Operators, ComplexNumbersMixWithTheStandardOnes) {
  const Tensor z = counting(3) * std::complex(1., 2.);
  EXPECT_EQ(z.scalar_type(), kComplexFloat);
  EXPECT_EQ(z.conj()[2].item<std::complex<float>>(), std::complex(2.F, -4.F));
  EXPECT_EQ(z.cpu().data_ptr<std::complex<float>>()[1], std::complex(1.F, 2.F));
  EXPECT_EQ(values_of(imag(z.conj())), (Values{0, -2, -4}));
  EXPECT_THAT((std::ostringstream() << z.conj()).str(), testing::HasSubstr("imag:\n-0\n-2\n-4"));
}

TEST_P(Operators, AnUnsignedNumberKeepsItsValue) {
  constexpr uint64_t kHuge = uint64_t{1} << 63;
  EXPECT_EQ(values_of(counting(2).clamp_max(kHuge)), (Values{0, 1}));
  EXPECT_EQ(values_of(counting(2) * kHuge), (Values{0, 0x1p63}));
  EXPECT_EQ(values_of(counting(2).to(kLong) + UINT64_MAX), (Values{-1, 0}));
  EXPECT_ERROR(Scalar(kHuge).toLong(), "fits in int64, got 9223372036854775808");
}

TEST_P(Operators, ErrorsNameTheOperatorTheArgumentAndTheValue) {
  const Tensor x = counting({2, 3});
  EXPECT_ERROR(x.add(counting(4)),
               "add: expected other to broadcast with shape [2, 3], got shape [4]");
  EXPECT_ERROR(x.mm(x), "mm: expected mat2 to fit self of shape [2, 3], got shape [2, 3]");
  EXPECT_ERROR(x.sum(2), "sum: expected dim in [-2, 1], got 2");
  EXPECT_ERROR(linear(x, x.to(kDouble)),
               "linear: expected weight of dtype float32 like input, got float64");
  EXPECT_ERROR(conv2d(counting({1, 2, 4, 4}), counting({1, 3, 1, 1})),
               "conv2d: expected an input with 3 channels");
  EXPECT_ERROR(x.add(x.to(kMeta)), "got it on meta");
}

TEST_P(Operators, AnErrorLeavesTheOutputAlone) {
  const Tensor out = full(2, 7, here(kLong));
  EXPECT_ERROR(add_out(out, counting(3), counting(3)),
               "expected out of a dtype that takes the float32 result");
  EXPECT_ERROR(out.add_(ones({3, 2}, here(kLong))),
               "expected self to have the result's shape [3, 2]");
  EXPECT_EQ(values_of(out), (Values{7, 7}));
}

TEST_P(Operators, AbsurdCountsAndScalesAreRefused) {
  EXPECT_ERROR(counting(4).tensor_split(int64_t{1} << 32), "expected at most 2^24 pieces");
  EXPECT_ERROR(counting(1).expand(int64_t{1} << 40).unbind(), "expected at most 2^24 pieces");
  EXPECT_ERROR(call("upsample_nearest1d", {counting({1, 1, 4}), 8, 1e-300}),
               "expected a scale from 2^-28");
}

TEST_P(Operators, AnOutputIsResized) {
  const Tensor out = empty(0, here());
  EXPECT_TRUE(mm_out(out, counting({2, 1}), counting({1, 2})).is_same(out));
  EXPECT_EQ(values_of(out), (Values{0, 0, 0, 1}));
}

TEST_P(Operators, IndexingGivesViews) {
  const Tensor x = counting({2, 3, 4});
  const Tensor part = x.index({None, -1, Ellipsis, Slice(1, None, 2)});
  EXPECT_EQ(part.sizes().vec(), (Sizes{1, 3, 2}));
  EXPECT_EQ(values_of(part), (Values{13, 15, 17, 19, 21, 23}));
  EXPECT_TRUE(part.is_alias_of(x));
  EXPECT_EQ(x.index({true, "...", 0}).sizes().vec(), (Sizes{1, 2, 3}));
  EXPECT_ERROR(x.index({0, 0, 0, 0}), "index: expected indices for at most 3 dimensions, got 4");
}

TEST_P(Operators, IndexingTakesTensorsAndMasks) {
  const Tensor x = counting({2, 3});
  EXPECT_EQ(values_of(x.index({Slice(), tensor({2, -3})})), (Values{2, 0, 5, 3}));
  EXPECT_EQ(values_of(x.index({x > 3})), (Values{4, 5}));
  x.index_put_({x > 3}, -1);
  x.index_put_({0, Slice(None, 2)}, tensor({8.F, 9.F}, here()));
  x.index_put_({tensor({1}), tensor({0})}, 7);
  EXPECT_EQ(values_of(x), (Values{8, 9, 2, 7, -1, -1}));
}

TEST_P(Operators, AnIndexOutOfRangeThrowsAndLeavesTheProcessUsable) {
  const Tensor x = counting(5);
  const Tensor bad = tensor({1, 7}, here(kLong));
  EXPECT_ERROR(values_of(x.index_select(0, bad)),
               "expected indices within a dimension of size 5, got 7");
  EXPECT_EQ(values_of(x.index_select(0, bad % 5)), (Values{1, 2}));
}

TEST_P(Operators, ASeedGivesTheSameNumbersOnEveryDevice) {
  manual_seed(7);
  const Tensor expected = rand(1001);
  manual_seed(7);
  EXPECT_TRUE(rand(1001, here()).cpu().equal(expected));
  EXPECT_FALSE(rand(1001, here()).cpu().equal(expected));
}

// This is the first known answer of the Random123 library. A zero key and counter give the words
// 6627e8d5 e169c58d bc57ac4c 9b00dbd8, whose upper 24 bits make a float.
TEST_P(Operators, TheGeneratorIsPhilox) {
  const Tensor drawn = rand(4, Generator(0), here());
  EXPECT_EQ(values_of(drawn * 0x1p24), (Values{0x6627e8, 0xe169c5, 0xbc57ac, 0x9b00db}));
}

}  // namespace
}  // namespace tenon::test
