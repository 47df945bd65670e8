// Forces, on the GPU at hand, the paths that only other GPUs and drivers take.
#include <cublasLt.h>
#include <dlfcn.h>

#include <thread>

#include "cuda/context.h"
#include "cuda/runtime.h"
#include "native/engines/gemm_routing.h"
#include "support.h"

namespace {

// This says for which GEMMs cuBLASLt is made to find no algorithm.
enum class Refused { kNothing, kEpilogues, kSixteenBits, kEverything };
thread_local Refused refused = Refused::kNothing;
thread_local int refusals = 0;

bool is_refused(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a) {
  uint32_t epilogue = 0, type = 0;
  size_t written = 0;
  cublasLtMatmulDescGetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue,
                                 sizeof(epilogue), &written);
  cublasLtMatrixLayoutGetAttribute(a, CUBLASLT_MATRIX_LAYOUT_TYPE, &type, sizeof(type), &written);
  switch (refused) {
    case Refused::kNothing: return false;
    case Refused::kEpilogues: return epilogue != CUBLASLT_EPILOGUE_DEFAULT;
    case Refused::kSixteenBits: return type == CUDA_R_16F || type == CUDA_R_16BF;
    case Refused::kEverything: break;
  }
  return true;
}

}  // namespace

// The linker's --wrap sends Tenon's calls of the heuristic here.
extern "C" decltype(cublasLtMatmulAlgoGetHeuristic) __real_cublasLtMatmulAlgoGetHeuristic;
extern "C" cublasStatus_t __wrap_cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
    cublasLtMatmulPreference_t preference, int wanted, cublasLtMatmulHeuristicResult_t* results,
    int* found) {
  if (!is_refused(operation, a)) {
    return __real_cublasLtMatmulAlgoGetHeuristic(handle, operation, a, b, c, d, preference, wanted,
                                                 results, found);
  }
  *found = 0;
  // The real heuristic reports a refusal in both of these ways.
  return ++refusals % 2 == 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

namespace tenon::test {
namespace {

class Fallbacks : public testing::Test {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    SKIP_WITHOUT_GPU();
  }

  // Each thread has its own plans, so a new one asks the heuristic again.
  static void refusing(Refused what, const std::function<void()>& work) {
    std::thread([&] {
      refused = what;
      EXPECT_EQ(error_of(work), "(no error)");
      EXPECT_GT(refusals, 0);
    }).join();
  }

  // Returns integers so small that sums of their products are exact in every floating dtype.
  static Tensor small_integers(IntArrayRef sizes) { return randint(-2, 3, sizes).to(kDouble); }

  static void expect_right_products(ScalarType dtype) {
    const Tensor a = small_integers({24, 16}), b = small_integers({16, 32});
    const Tensor bias = small_integers({32}), addend = small_integers({24, 32});
    const auto on_gpu = [&](const Tensor& values) { return values.to(kCUDA, dtype); };
    const Tensor out = on_gpu(zeros({24, 32}));
    native::ProductOptions options{.bias = on_gpu(bias), .activation = Activation::kRelu};
    native::multiply_into(out, on_gpu(a), on_gpu(b), options);
    EXPECT_EQ(values_of(out), values_of((a.mm(b) + bias).relu()));
    options.addend = on_gpu(addend);
    options.alpha = 2;
    options.beta = 3;
    native::multiply_into(out, on_gpu(a), on_gpu(b), options);
    EXPECT_EQ(values_of(out), values_of((2 * a.mm(b) + 3 * addend + bias).relu()));
    const Tensor batch = small_integers({3, 8, 16});
    EXPECT_EQ(values_of(on_gpu(batch).bmm(on_gpu(batch).mT())), values_of(batch.bmm(batch.mT())));
  }
};

TEST_F(Fallbacks, AProductIsRetriedWithoutItsEpilogue) {
  for (const ScalarType dtype : {kFloat, kHalf, kBFloat16})
    refusing(Refused::kEpilogues, [&] { expect_right_products(dtype); });
}

TEST_F(Fallbacks, ASixteenBitProductGoesThroughFloat32) {
  for (const ScalarType dtype : {kHalf, kBFloat16})
    refusing(Refused::kSixteenBits, [&] { expect_right_products(dtype); });
}

TEST_F(Fallbacks, AProductWithNoAlgorithmAtAllIsNamed) {
  refusing(Refused::kEverything, [] {
    const Tensor square = ones({8, 8}, device(kCUDA).dtype(kHalf));
    EXPECT_ERROR(square.mm(square), "cuBLASLt has no algorithm");
  });
}

// Runs operators, a graph and the allocator. The exit status says whether all results were right.
void exit_with_result_on_an_older_system() {
  auto& described = const_cast<cuda::DeviceProperties&>(cuda::properties());
  described.has_memory_pools = false;
  described.driver_version = 12020;
  bool right = true;
  {
    const Tensor input = ones({2048, 2048}, kCUDA);
    const auto network = [&] { return (input.mm(input) + 1).amax(); };
    right &= network().item<float>() == 2049;
    Tensor output;
    cuda::Graph graph;
    graph.capture([&] { output = network(); });
    input.fill_(2);
    graph.replay();
    right &= output.item<float>() == 8193;
    right &= cuda::memory_reserved() >= input.nbytes();
    right &=
        error_of([] { empty(int64_t{1} << 40, kCUDA); }).find("out of memory") != std::string::npos;
  }
  cuda::empty_cache();
  std::exit(right && cuda::memory_reserved() == 0 ? 0 : 1);
}

TEST_F(Fallbacks, ItRunsWithoutMemoryPoolsOrDependentLaunches) {
  EXPECT_EXIT(exit_with_result_on_an_older_system(), testing::ExitedWithCode(0), "");
}

// With one GPU no guard changes the device, so this makes a guard's calls itself.
TEST_F(Fallbacks, APushedContextServesEveryLibraryAndLeavesTheThreadAsItWas) {
  const auto get_context = reinterpret_cast<int (*)(void**)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent"));
  const auto has_context = [&] {
    void* context = nullptr;
    return get_context(&context) == 0 && context != nullptr;
  };
  std::thread([&] {
    EXPECT_FALSE(has_context());
    ASSERT_EQ(cuda::push_context(0), cudaSuccess);
    EXPECT_TRUE(has_context());
    EXPECT_EQ(error_of([] {
                const Tensor x = ones({1, 8, 8, 8}, kCUDA);
                EXPECT_EQ(conv2d(x.matmul(x), x).item<float>(), 8 * 512);
              }),
              "(no error)");
    cuda::pop_context();
    EXPECT_FALSE(has_context());
  }).join();
}

}  // namespace
}  // namespace tenon::test
