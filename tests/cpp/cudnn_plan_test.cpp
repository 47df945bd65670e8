// These tests have cuDNN plan the graphs for a description of an H100, which needs no GPU.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <tenon/functions.h>

#include "core/dtypes.h"
#include "cudnn/attention.h"
#include "cudnn/convolution.h"
#include "cudnn/plan.h"
#include "cudnn/version.h"

namespace tenon::cudnn {
namespace {

constexpr char kH100[] = R"({"deviceVer":900,"multiProcessorCount":132,"warpSize":32,
"maxSharedMemoryPerBlock":49152,"maxSharedMemoryPerBlockOptin":232448,
"reservedSharedMemoryPerBlock":1024,"maxRegistersPerSM":65536,"maxCtasPerSM":32,
"maxThreadsPerBlock":1024,"maxThreadsPerSM":2048,"regsPerBlock":65536,"totalGlobalMem":85000000000,
"smClockRateKHz":1980000,"l2CacheSize":52428800,"maxBlockSize":[1024,1024,64],
"memClockRateKHz":2619000,"maxGridSize":[2147483647,65535,65535],"supportCoopLaunch":1,
"pciDeviceId":0,"isTccDriver":0,"cudaDeviceId":0,"driverVer":13000,"deviceName":"NVIDIA H100"})";

const ConvOperands kPlain{{16, 16, 16, 0, 0}};

// Each row lists the sizes of x, w and y, and then the stride, padding, dilation and groups.
const ConvGeometry kGeometries[] = {
    {{8, 3, 224, 224}, {64, 3, 7, 7}, {8, 64, 112, 112}, {2, 2}, {3, 3}, {1, 1}, 1},
    {{8, 64, 56, 56}, {64, 64, 3, 3}, {8, 64, 56, 56}, {1, 1}, {2, 2}, {2, 2}, 1},
    {{8, 96, 28, 28}, {96, 1, 7, 7}, {8, 96, 28, 28}, {1, 1}, {3, 3}, {1, 1}, 96},
    {{8, 32, 100}, {64, 16, 3}, {8, 64, 98}, {1}, {0}, {1}, 2},
    {{2, 16, 8, 8, 8}, {16, 16, 3, 3, 3}, {2, 16, 8, 8, 8}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, 1}};

Descriptor h100() {
  Descriptor device(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
  EXPECT_TRUE(
      device.set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, sizeof(kH100), kH100)
          .try_finalize());
  return device;
}

bool has_plan(const ConvGeometry& geometry, ConvPass pass, const ConvOperands& operands,
              const EnginePolicy& policy = {}) {
  const Descriptor device = h100();
  const Target target{.described = &device};
  Graph graph;
  describe_convolution(graph, geometry, pass, operands);
  for (Descriptor& config : graph.engines(target, policy, geometry.dtype, /*may_compile=*/false)) {
    if (Plan::build(std::move(config), target)) return true;
  }
  return false;
}

class Plans : public testing::TestWithParam<std::tuple<ScalarType, bool>> {
 protected:
  void SetUp() override {
    if (!has_described_devices()) GTEST_SKIP() << "cuDNN describes devices from 9.11 on";
  }

  static ConvGeometry configured(ConvGeometry geometry) {
    std::tie(geometry.dtype, geometry.channels_last) = GetParam();
    return geometry;
  }
};
INSTANTIATE_TEST_SUITE_P(, Plans,
                         testing::Combine(testing::Values(kHalf, kBFloat16, kFloat, kDouble),
                                          testing::Bool()));

TEST_P(Plans, ExistForEveryPass) {
  for (const ConvGeometry& geometry : kGeometries) {
    for (const ConvPass pass :
         {ConvPass::kForward, ConvPass::kBackwardData, ConvPass::kBackwardWeight}) {
      EXPECT_TRUE(has_plan(configured(geometry), pass, kPlain))
          << "w " << shown(geometry.w) << ", pass " << static_cast<int>(pass);
    }
  }
}

TEST_P(Plans, ExistForTheFusionsWithoutCompiling) {
  for (const ConvOperands& fused :
       {ConvOperands{{16, 16, 16, 16, 0}}, ConvOperands{{16, 16, 16, 16, 0}, 1, true},
        ConvOperands{{16, 16, 16, 16, 16}, 0.5, true}}) {
    EXPECT_TRUE(has_plan(configured(kGeometries[1]), ConvPass::kForward, fused));
  }
}

TEST_P(Plans, ExistWithoutTf32AndNondeterminism) {
  EXPECT_TRUE(has_plan(configured(kGeometries[1]), ConvPass::kBackwardWeight, kPlain,
                       {.deterministic = true, .allow_tf32 = false}));
}

TEST_P(Plans, DoNotExistForSizesThatDisagree) {
  ConvGeometry wrong = configured(kGeometries[1]);
  wrong.y[2] += 1;
  EXPECT_FALSE(has_plan(wrong, ConvPass::kForward, kPlain));
}

TEST(AttentionGraphs, AreRecognised) {
  if (!has_described_devices()) GTEST_SKIP() << "cuDNN describes devices from 9.11 on";
  // cuDNN lists its runtime-compiled engines only if a driver loads. The toolkit's stub is enough.
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr &&
      dlopen(TENON_DRIVER_STUB, RTLD_LAZY) == nullptr)
    GTEST_SKIP() << "there is neither a driver nor its stub";
  const auto heads = [](int64_t count) {
    return empty({2, count, 256, 64}, device(kMeta).dtype(kBFloat16));
  };
  const Descriptor described = h100();
  for (int bits = 0; bits < 32; ++bits) {
    const Tensor query = heads(4), key = heads(bits & 1 ? 2 : 4);
    Attention problem{query, key, key, bits & 2 ? query.new_empty({1, 4, 256, 256}) : Tensor(),
                      (bits & 4) != 0};
    problem.dropout = bits & 8 ? 0.1 : 0;
    problem.out = query;
    if (bits % 3) problem.logsumexp = query;
    const AttentionGradients gradients{query, query, key, key, {}};
    Graph graph;
    describe_attention(graph, problem, bits & 16 ? &gradients : nullptr);
    EXPECT_FALSE(graph.engines({.described = &described}, {}, kBFloat16, true).empty()) << bits;
  }
}

TEST(Releases, ALibraryThatDoesNotFitTheHeadersIsRefusedWithBothVersionsAndPaths) {
  check_loaded_library();
  for (const auto& [release, text] :
       {std::pair(8907, "8.9.7"), {100100, "10.1.0"}, {90000, "9.0.0"}}) {
    const std::string pattern = fmt::format(
        "built for cuDNN 9.{} \\(/.*libcudnn.*but /.*libcudnn.* is {}", CUDNN_MINOR, text);
    EXPECT_THAT([number = release] { check_loaded_library(number); },
                testing::ThrowsMessage<Error>(testing::ContainsRegex(pattern)));
  }
}

TEST(Releases, AttentionIsLeftToTheNativeKernelsWhereTheyLackIt) {
  AttentionCase wanted{
      .architecture = 90, .backward = true, .dropout = false, .head_size = 128, .keys = 256};
  EXPECT_TRUE(has_attention(wanted, 91400));
  EXPECT_FALSE(has_attention(wanted, 91001));
  wanted.keys = 200;
  EXPECT_FALSE(has_attention(wanted, 91400));
  EXPECT_TRUE(has_attention(wanted, 91900));
  wanted.architecture = 75;
  EXPECT_FALSE(has_attention(wanted, 91900));
}

TEST(Releases, SixteenBitNcdhwConvolutionsAreNativeFrom98To914) {
  ConvGeometry volume = kGeometries[4];
  for (const ScalarType dtype : {kHalf, kBFloat16}) {
    volume.dtype = dtype;
    for (const size_t release : {90800, 91002, 91499})
      EXPECT_FALSE(has_convolution(volume, release));
    for (const size_t release : {90701, 91500}) EXPECT_TRUE(has_convolution(volume, release));
  }
  std::vector<ConvGeometry> others(4, volume);
  others[0].dtype = kFloat;
  others[1].channels_last = true;
  others[2].w = {16, 16, 1, 1, 1};
  others[3].w = {16, 16, 3, 3};
  for (const ConvGeometry& geometry : others) EXPECT_TRUE(has_convolution(geometry, 91400));
}

TEST(Releases, PersistentRnnKernelsStayOffTheGpusThatAtenExcludes) {
  EXPECT_TRUE(has_persistent_rnn(70, 80));    // V100
  EXPECT_TRUE(has_persistent_rnn(80, 108));   // A100
  EXPECT_TRUE(has_persistent_rnn(90, 132));   // H100
  EXPECT_FALSE(has_persistent_rnn(75, 40));   // T4
  EXPECT_FALSE(has_persistent_rnn(80, 56));   // A30
  EXPECT_FALSE(has_persistent_rnn(86, 128));  // No sm_86 GPU has them, however large it is.
  EXPECT_FALSE(has_persistent_rnn(89, 58));   // L4
}

}  // namespace
}  // namespace tenon::cudnn
