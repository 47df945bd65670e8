// What this build has.
#include <tenon/context.h>

#include "Config.h"
#include "core/os/shared_library.h"
#include "cuda/runtime.h"
#include "native/engines/cusolver_wrappers.h"
#include "native/engines/cusparselt_wrappers.h"
#include "native/engines/fft.h"
#include "native/engines/versions.h"

namespace tenon {
namespace {

std::string library_defining(const char* function) {
  return file_containing(find_loaded_symbol(function));
}

}  // namespace

bool hasCUDA() { return TENON_CUDA_ENABLED() != 0; }
bool hasCuDNN() { return TENON_CUDNN_ENABLED() != 0; }
bool hasCuSPARSELt() { return TENON_CUSPARSELT_ENABLED() != 0; }
bool hasCuFFT() { return TENON_CUFFT_ENABLED() != 0; }
bool hasCuSOLVER() { return TENON_CUSOLVER_ENABLED() != 0; }
bool hasMPI() { return TENON_MPI_ENABLED() != 0; }
bool hasNCCL() { return TENON_NCCL_ENABLED() != 0; }
bool hasMKLDNN() { return TENON_ONEDNN_ENABLED() != 0; }

BuildInfo build_info() {
  BuildInfo info{.version = TENON_VERSION(),
                 .variant = hasCuDNN()  ? "cudnn"
                            : hasCUDA() ? "cuda"
                                        : "cpu",
                 .cpu_target = native::cpu_target_name(),
                 .cuda_version = cuda::runtime_version(),
                 .cudnn_version = native::cudnn_version(),
                 .gpus = {},
                 .onednn_version = native::onednn_version()};
  for (int index = 0; index < cuda::device_count(); ++index) {
    const cuda::DeviceProperties& gpu = cuda::properties(static_cast<DeviceIndex>(index));
    info.gpus.push_back(fmt::format("{} (sm_{})", gpu.name, gpu.architecture));
  }
  return info;
}

std::vector<LibraryInfo> libraries() {
  std::vector<LibraryInfo> used;
  if (hasCUDA())
    used.push_back({"CUDA", TENON_CUDA_FOUND(), cuda::runtime_version(),
                    library_defining("cudaRuntimeGetVersion")});
  if (hasCuDNN())
    used.push_back({"cuDNN", TENON_CUDNN_FOUND(), native::cudnn_version(),
                    library_defining("cudnnGetVersion")});
  if (hasCuSPARSELt()) {
    const auto [version, path] = native::cusparselt_version_and_path();
    used.push_back({"cuSPARSELt", TENON_CUSPARSELT_FOUND(), version, path});
  }
  if (hasCuFFT()) {
    const auto [version, path] = native::cufft_version_and_path();
    used.push_back({"cuFFT", TENON_CUFFT_FOUND(), version, path});
  }
  if (hasCuSOLVER()) {
    const auto [version, path] = native::cusolver_version_and_path();
    used.push_back({"cuSOLVER", TENON_CUSOLVER_FOUND(), version, path});
  }
  if (hasMKLDNN())
    used.push_back({"oneDNN", TENON_ONEDNN_FOUND(), native::onednn_version(),
                    library_defining("dnnl_version")});
  return used;
}

}  // namespace tenon
