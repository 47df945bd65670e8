#include "cuda/launch.h"

#include <future>
#include <semaphore>
#include <shared_mutex>

#include "core/lru_cache.h"
#include "cuda/compiler.h"
#include "cuda/runtime.h"
#include "cuda/stream.h"

namespace tenon::cuda {

struct LoadedKernel {
  const void* native;
  std::atomic<int64_t> static_shared_bytes = -1;  ///< It is negative until a launch asks.
  std::atomic<uint64_t> opted_in_devices = 0;     ///< It has one bit for each device.
};

namespace {

// Kernels are never unloaded, as a graph or a queued launch may need one. Their number is bounded
// by the dtypes, ranks and widths in use, not by sizes.
struct LoadedKernels {
  std::shared_mutex mutex;
  std::unordered_map<CacheKey, Kernel, CacheKeyHash> kernels;
  std::list<Image> images;  // CUDA loads lazily, so the images must stay alive.
};

Kernel load(const Image& image) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, image.code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "cudaLibraryLoadData");
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, image.entry.c_str()), "cudaLibraryGetKernel");
  return {new LoadedKernel{kernel}};
}

LoadedKernels& loaded_kernels() {
  static auto& loaded = *new LoadedKernels;
  return loaded;
}

Kernel keep(const CacheKey& key, Image image) {
  LoadedKernels& loaded = loaded_kernels();
  const std::unique_lock lock(loaded.mutex);
  if (!loaded.kernels.contains(key))
    loaded.kernels.emplace(key, load(loaded.images.emplace_back(std::move(image))));
  return loaded.kernels.at(key);
}

// Holds the compilations that a rehearsal has started.
class Rehearsal {
 public:
  void start(const CacheKey& key, FunctionRef<KernelSource()> source, int architecture) {
    if (images_.contains(key)) return;
    images_[key] = std::async(std::launch::async, [this, given = source(), architecture] {
      cores_.acquire();
      const auto release = [](std::counting_semaphore<>* cores) { cores->release(); };
      const std::unique_ptr<std::counting_semaphore<>, decltype(release)> held(&cores_, release);
      return cached_image(given, architecture);
    });
  }

  void finish() {
    for (auto& [key, image] : images_) keep(key, image.get());
  }

 private:
  std::counting_semaphore<> cores_{std::max(std::thread::hardware_concurrency(), 1U)};
  std::unordered_map<CacheKey, std::future<Image>, CacheKeyHash> images_;
};

thread_local Rehearsal* rehearsal = nullptr;

// A block may have more than 48 KiB of shared memory, static and dynamic together, only if its
// kernel has opted in on that device. Asking for the device's limit once serves every later launch.
void allow_shared_memory(LoadedKernel& kernel, int64_t dynamic_bytes) {
  constexpr int64_t kWithoutOptIn = 48 << 10;
  if (kernel.static_shared_bytes < 0) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel.native), "cudaFuncGetAttributes");
    kernel.static_shared_bytes = static_cast<int64_t>(attributes.sharedSizeBytes);
  }
  const int64_t static_bytes = kernel.static_shared_bytes;
  if (static_bytes + dynamic_bytes <= kWithoutOptIn) return;
  const DeviceIndex device = current_device();
  const int64_t limit = properties(device).shared_bytes_per_block;
  TENON_CHECK(
      static_bytes + dynamic_bytes <= limit,
      "the kernel needs {} static and {} dynamic bytes of shared memory, and cuda:{} has {} "
      "for a block",
      static_bytes, dynamic_bytes, int{device}, limit);
  const uint64_t bit = uint64_t{1} << device;
  if ((kernel.opted_in_devices & bit) != 0) return;
  check(cudaFuncSetAttribute(kernel.native, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(limit - static_bytes)),
        "cudaFuncSetAttribute");
  kernel.opted_in_devices |= bit;
}

// Programmatic dependent launch needs sm_90. A graph can capture it only from the driver of CUDA
// 12.3 on, and any launch may be captured.
bool has_dependent_launch(const DeviceProperties& gpu) {
  return gpu.architecture >= 90 && gpu.driver_version >= 12030;
}

void start(Kernel kernel, cudaLaunchConfig_t config, const void* const* parameters) {
  if (rehearsal != nullptr) return;
  if (config.dynamicSmemBytes > 0)
    allow_shared_memory(*kernel.loaded, static_cast<int64_t>(config.dynamicSmemBytes));
  config.stream = current_stream().native;
  const cudaError_t status =
      cudaLaunchKernelExC(&config, kernel.loaded->native, const_cast<void**>(parameters));
  if (status == cudaErrorMemoryAllocation) throw_out_of_memory("a kernel");
  check(status, "cudaLaunchKernelExC");
}

}  // namespace

const char* type_name(ScalarType dtype) { return dtype_info(dtype).names.kernel; }

std::string TemplateArgument::text() const {
  switch (kind_) {
    case kNumber: return std::to_string(value_);
    case kName: return name_;
    case kDtype: break;
  }
  return type_name(static_cast<ScalarType>(value_));
}

Kernel find_kernel(IntArrayRef key, FunctionRef<KernelSource()> source) {
  LoadedKernels& loaded = loaded_kernels();
  const int architecture = properties().architecture;
  CacheKey full_key(key);
  full_key.push_back(architecture);
  {
    const std::shared_lock lock(loaded.mutex);
    const auto found = loaded.kernels.find(full_key);
    if (found != loaded.kernels.end()) return found->second;
  }
  // Compiling is slow, so it happens outside the lock.
  if (rehearsal == nullptr) return keep(full_key, cached_image(source(), architecture));
  rehearsal->start(full_key, source, architecture);
  return {nullptr};
}

bool rehearsing() { return rehearsal != nullptr; }

void rehearse(FunctionRef<void()> work) {
  Rehearsal started;
  {
    Graph discarded;
    discarded.capture_begin();
    const auto leave = [](Rehearsal*) { rehearsal = nullptr; };
    const std::unique_ptr<Rehearsal, decltype(leave)> entered(rehearsal = &started, leave);
    work();
  }
  started.finish();
}

Kernel find_kernel(const char* name, ArrayRef<TemplateArgument> arguments, bool wide_index,
                   const char* defined_with) {
  CacheKey key{reinterpret_cast<intptr_t>(name), wide_index ? 1 : 0};
  for (const TemplateArgument& argument : arguments) key.push_back(argument.key());
  return find_kernel(key, [&] {
    std::string instance = fmt::format("{}<", name);
    for (const TemplateArgument& argument : arguments) instance += argument.text() + ",";
    instance.back() = '>';
    const std::string_view text = embedded_source(defined_with != nullptr ? defined_with : name);
    return KernelSource{std::string(text), instance, wide_index};
  });
}

void launch(Kernel kernel, const Grid& grid, std::initializer_list<const void*> parameters) {
  TENON_ASSERT(grid.blocks > 0 && grid.blocks <= INT32_MAX);
  // With programmatic dependent launch, the kernel may start early. It then waits for the previous
  // kernel itself, in await_earlier_kernels().
  cudaLaunchAttribute dependent_launch{};
  dependent_launch.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  dependent_launch.val.programmaticStreamSerializationAllowed = 1;
  start(kernel,
        {.gridDim = dim3(static_cast<unsigned>(grid.blocks), grid.blocks_y),
         .blockDim = dim3(grid.threads, grid.threads_y),
         .dynamicSmemBytes = static_cast<size_t>(grid.shared_bytes),
         .stream = nullptr,
         .attrs = &dependent_launch,
         .numAttrs = has_dependent_launch(properties()) ? 1U : 0U},
        parameters.begin());
}

void launch_foreign(const ForeignSource& source, const ForeignGrid& grid,
                    ArrayRef<const void*> parameters) {
  const Kernel kernel = find_kernel({reinterpret_cast<intptr_t>(&source)}, [&] {
    return KernelSource{.text = source.first, .instance = source.second, .wide_index = false};
  });
  const auto sizes = [](const std::array<unsigned, 3>& given) {
    return dim3(given[0], std::max(given[1], 1U), std::max(given[2], 1U));
  };
  start(kernel,
        {.gridDim = sizes(grid.blocks),
         .blockDim = sizes(grid.threads),
         .dynamicSmemBytes = static_cast<size_t>(grid.shared_bytes),
         .stream = nullptr,
         .attrs = nullptr,
         .numAttrs = 0},
        parameters.data());
}

void compile_foreign(const ForeignSource& source, int architecture) {
  cached_image({.text = source.first, .instance = source.second, .wide_index = false},
               architecture);
}

}  // namespace tenon::cuda
