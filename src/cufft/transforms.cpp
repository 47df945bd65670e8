#include "cufft/transforms.h"

#include <cufftXt.h>

#include "core/lru_cache.h"
#include "core/os/deferred_library.h"
#include "core/tensor_impl.h"
#include "cuda/context.h"
#include "cuda/runtime.h"
#include "cuda/stream.h"

#define TENON_CUFFT_FUNCTION(name) TENON_DEFERRED_FUNCTION(find_function, name)
#define TENON_CUFFT(name, ...) check(TENON_CUFFT_FUNCTION(name)(__VA_ARGS__), #name)

namespace tenon::cufft {
namespace {

constexpr size_t kPlansPerThread = 64;

const DeferredLibrary& library() {
  static const DeferredLibrary loaded("cuFFT", fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR),
                                      TENON_CUFFT_BUILT_WITH);
  return loaded;
}

void* find_function(const char* name) { return library().function(name); }

void check(cufftResult status, const char* call) {
  TENON_CHECK(status == CUFFT_SUCCESS, "{} failed with cuFFT's status {}", call,
              static_cast<int>(status));
}

cudaDataType data_type(const Tensor& tensor) {
  if (tensor.is_complex()) return tensor.scalar_type() == kComplexFloat ? CUDA_C_32F : CUDA_C_64F;
  return tensor.scalar_type() == kFloat ? CUDA_R_32F : CUDA_R_64F;
}

// A plan has no work area of its own, so that calls on different streams can share it.
struct Plan {
  Plan() { TENON_CUFFT(cufftCreate, &handle); }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() {
    const cuda::CleanupGuard guard(device);
    destroy(handle);
  }

  cufftHandle handle = 0;
  size_t work_bytes = 0;
  DeviceIndex device = cuda::current_device();
  decltype(&cufftDestroy) destroy = TENON_CUFFT_FUNCTION(cufftDestroy);
};

std::shared_ptr<Plan> make_plan(const Tensor& input, const Tensor& out, IntArrayRef sizes,
                                int64_t batch) {
  auto plan = std::make_shared<Plan>();
  std::vector<long long> points(sizes.begin(), sizes.end());
  TENON_CUFFT(cufftSetAutoAllocation, plan->handle, 0);
  TENON_CUFFT(cufftXtMakePlanMany, plan->handle, static_cast<int>(points.size()), points.data(),
              nullptr, 1, 1, data_type(input), nullptr, 1, 1, data_type(out), batch,
              &plan->work_bytes, data_type(input.is_complex() ? input : out));
  return plan;
}

}  // namespace

void transform(const Tensor& input, const Tensor& out, int64_t rank, bool is_inverse) {
  thread_local LruCache<std::shared_ptr<Plan>> plans(kPlansPerThread);
  const DeviceIndex device = out.device().index();
  cuda::bind_context(device);
  const Tensor& signal = input.is_complex() ? out : input;
  const IntArrayRef sizes = signal.sizes().slice(signal.dim() - rank);
  const int64_t batch = signal.numel() / product(sizes);
  CacheKey key{device, data_type(input), data_type(out), batch};
  key.append(sizes);
  const std::shared_ptr<Plan> plan =
      plans.get(key, [&] { return make_plan(input, out, sizes, batch); });
  cuda::keep_for_graph(plan);
  const cuda::Scratch work(static_cast<int64_t>(plan->work_bytes));
  TENON_CUFFT(cufftSetStream, plan->handle, cuda::current_stream().native);
  if (work.data() != nullptr) TENON_CUFFT(cufftSetWorkArea, plan->handle, work.data());
  TENON_CUFFT(cufftXtExec, plan->handle, device_address(input), device_address(out),
              is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
}

std::pair<std::string, std::string> version_and_path() {
  if (!library().is_loaded()) return {};
  int version = 0;
  TENON_CUFFT(cufftGetVersion, &version);
  return {fmt::format("{}.{}.{}", version / 1000, version / 100 % 10, version % 100),
          file_containing(find_function("cufftGetVersion"))};
}

}  // namespace tenon::cufft
