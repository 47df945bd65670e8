// The tensor's handle, memory and properties, on the CPU.
#include <cmath>
#include <sstream>

#include "support.h"

namespace tenon::test {
namespace {

std::string printed(const Tensor& tensor) { return (std::ostringstream() << tensor).str(); }

TEST(Tensor, CopiesOfAHandleShareTheElements) {
  const Tensor original = zeros({2, 3});
  Tensor copy = original;
  copy[1][2] = 5;
  EXPECT_EQ(values_of(original), (Values{0, 0, 0, 0, 0, 5}));
  copy = ones(1);
  EXPECT_EQ(original.numel(), 6);
}

TEST(Tensor, AViewOutlivesItsBase) {
  const Tensor row = arange(6).view({2, 3})[1];
  EXPECT_EQ(values_of(row), (Values{3, 4, 5}));
  EXPECT_EQ(row.storage_offset(), 3);
}

TEST(Tensor, AnUndefinedOneThrows) {
  EXPECT_FALSE(Tensor().defined());
  EXPECT_ERROR(Tensor().dim(), "undefined");
  EXPECT_ERROR(ones(1).add(Tensor()), "add: expected a tensor for other");
}

TEST(Tensor, ChannelsLastHasItsStrides) {
  const Tensor image = empty({2, 3, 4, 5}, MemoryFormat::ChannelsLast);
  EXPECT_EQ(image.strides().vec(), (Sizes{60, 1, 15, 3}));
  EXPECT_EQ(image.relu().suggest_memory_format(), MemoryFormat::ChannelsLast);
  EXPECT_FALSE(image.is_contiguous());
}

TEST(Tensor, FromBlobBorrowsUntilTheLastViewGoes) {
  float data[] = {1, 2, 3, 4};
  int released = 0;
  Tensor view = from_blob(data, {2, 2}, [&](void*) { ++released; }).t()[0];
  view.mul_(10);
  EXPECT_THAT(data, testing::ElementsAre(10, 2, 30, 4));
  EXPECT_ERROR(view.resize_(100), "borrowed");
  EXPECT_EQ(released, 0);
  view.reset();
  EXPECT_EQ(released, 1);
}

TEST(Tensor, ReadOnlyMemoryIsReadButNeverWritten) {
  static constexpr float kData[] = {1, 2, 3, 4};
  int released = 0;
  void (*release)(void*) = [](void* count) { ++*static_cast<int*>(count); };
  Tensor view = from_read_only_blob(kData, {2, 2}, nullopt, release, &released, kFloat).t()[0];
  EXPECT_TRUE(view.is_read_only());
  EXPECT_EQ(values_of(view.clone().mul_(10)), (Values{10, 30}));
  EXPECT_ERROR(view.mul_(10), "mul_: expected self to be writable");
  EXPECT_ERROR(view[0] = 5, "read-only");
  EXPECT_ERROR(neg_out(view, ones(2)), "expected out to be writable");
  EXPECT_EQ(blob_context(view, release), &released);
  EXPECT_EQ(blob_context(view.clone(), release), nullptr);
  view.reset();
  EXPECT_EQ(released, 1);
}

TEST(Tensor, TypedAccessChecksTheDtypeAndTheRank) {
  const Tensor matrix = arange(6, kInt).view({2, 3}).t();
  EXPECT_EQ((matrix.accessor<int, 2>()[2][1]), 5);
  EXPECT_ERROR(matrix.data_ptr<float>(), "expected a tensor of dtype float32, got int32");
  EXPECT_ERROR((matrix.accessor<int, 3>()), "expected 3 dimensions");
  EXPECT_ERROR(matrix.item<int>(), "expected one element");
}

TEST(Tensor, SizesThatOverflowAreRefused) {
  EXPECT_ERROR(empty({int64_t{1} << 40, int64_t{1} << 40}), "fewer than 2^63");
  EXPECT_ERROR(empty({2, -1}), "not negative");
  EXPECT_ERROR(ones(4).as_strided({2, 2}, {3, 1}), "within the storage");
  EXPECT_THROW(empty(int64_t{1} << 58), OutOfMemoryError);
}

TEST(Tensor, TheMetaDeviceGivesShapesWithoutMemory) {
  const Tensor images = empty({1 << 20, 3, 224, 224}, kMeta);
  const Tensor result = conv2d(images, empty({64, 3, 7, 7}, kMeta), {}, 2, 3).relu_().mean({2, 3});
  EXPECT_EQ(result.sizes().vec(), (Sizes{1 << 20, 64}));
  EXPECT_ERROR(result.cpu(), "meta");
}

TEST(Tensor, Prints) {
  EXPECT_EQ(printed(tensor({1.5, -2.0}).view({1, 2})), " 1.5000 -2.0000\n[ CPUDoubleType{1,2} ]");
  EXPECT_EQ(printed(empty({2, 3}, kMeta)), "[ MetaFloatType{2,3} ]");
}

TEST(Half, EveryValueSurvivesARoundTripThroughFloat) {
  const Tensor bits = arange(-32768, 32768, kShort);
  for (const ScalarType dtype : {kHalf, kBFloat16}) {
    const Tensor values = bits.view(dtype);
    const Tensor back = values.to(kFloat).to(dtype);
    EXPECT_TRUE(((back.view(kShort) == bits) | (values.isnan() & back.isnan())).all().item<bool>());
  }
  EXPECT_EQ(float{Half(2049.F)}, 2048);  // A tie goes to the even neighbour.
  EXPECT_TRUE(std::isinf(float{Half(65520.F)}));
}

// Programs that are compiled today carry Scalar's inline members, and may later meet these bytes.
TEST(Scalar, TheInlineMembersAreRightForAComplexNumber) {
  struct Layout {
    double real, imaginary;
    ScalarType type;
  };
  const auto complex = [&](double real, double imaginary) {
    return std::bit_cast<Scalar>(Layout{real, imaginary, kComplexDouble});
  };
  const Scalar real = complex(2.5, 0), imaginary = complex(0, 1);
  EXPECT_EQ(real.type(), kComplexDouble);
  EXPECT_FALSE(real.isFloatingPoint() || real.isIntegral(/*include_bool=*/true));
  EXPECT_FALSE(isFloatingType(real.type()) || isIntegralType(real.type(), /*include_bool=*/true));
  EXPECT_EQ(real.toDouble(), 2.5);
  EXPECT_EQ(real.toFloat(), 2.5F);
  EXPECT_EQ(real.toLong(), 2);
  EXPECT_TRUE(imaginary.toBool() && imaginary.to<bool>());
  EXPECT_FALSE(complex(-0.0, 0).toBool());
  EXPECT_ERROR(imaginary.toDouble(), "expected a real number for float64");
  EXPECT_ERROR(imaginary.toInt(), "expected a real number for int32");
}

TEST(Device, ParsesNames) {
  EXPECT_EQ(Device("cuda:1"), Device(kCUDA, 1));
  for (const std::string name : {"gpu", "cuda:", "cuda:-1", "cuda:1x", ""})
    EXPECT_ERROR(Device{name}, "expected a device");
}

TEST(Call, TakesPositionsKeywordsAndNumbers) {
  EXPECT_EQ(values_of(call("add.Tensor", {ones(2), 3}, {{"alpha", 2}})[0].toTensor()),
            (Values{7, 7}));
  EXPECT_EQ(call("max.dim", {arange(4), 0}).size(), 2U);
  EXPECT_ERROR(call("add.Nothing", {}), "there are add.Scalar");
  EXPECT_ERROR(call("relu", {}), "relu: the argument self is missing");
  EXPECT_ERROR(call("relu", {"text"}), "expected a tensor for self, got a string");
}

TEST(Threads, ResultsDoNotDependOnTheirNumber) {
  const Tensor values = randn(1 << 20);
  const int usual = get_num_threads();
  set_num_threads(1);
  const Tensor alone = values.tanh().sum();
  set_num_threads(5);
  EXPECT_TRUE(values.tanh().sum().equal(alone));
  set_num_threads(usual);
}

}  // namespace
}  // namespace tenon::test
