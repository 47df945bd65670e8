// Compiling kernels with NVRTC, which needs no GPU and no driver.
#pragma once

#include "cuda/launch.h"

namespace tenon::cuda {

struct EmbeddedKernel {
  std::string_view name;
  std::string_view text;

  /// If set, it is a struct that the kernel `each` runs, rather than a __global__ function.
  bool portable;
};

/// Returns every kernel's source. The build generates this function from the kernel files.
ArrayRef<EmbeddedKernel> embedded_kernels();

struct Image {
  std::string code;   ///< It is a cubin, or PTX for an architecture newer than NVRTC knows.
  std::string entry;  ///< This is the instance's mangled name.
};

/// Compiles a kernel for an architecture such as 90. Throws with the compiler's log on an error.
Image compile(const KernelSource& source, int architecture);

/// Does what compile() does, through the disk cache.
Image cached_image(const KernelSource& source, int architecture);

}  // namespace tenon::cuda
