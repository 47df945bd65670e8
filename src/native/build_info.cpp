// What this build has.
#include <tenon/context.h>

#include "Config.h"
#include "cuda/runtime.h"
#include "native/backends.h"

namespace tenon {

bool hasCUDA() { return TENON_CUDA_ENABLED() != 0; }
bool hasCuDNN() { return TENON_CUDNN_ENABLED() != 0; }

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

}  // namespace tenon
