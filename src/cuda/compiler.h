// Compiling kernels with NVRTC. Needs no GPU and no driver.
#pragma once

#include "cuda/launch.h"

namespace tenon::cuda {

struct EmbeddedKernel {
  std::string_view name;
  std::string_view text;

  bool portable;  ///< A struct that the kernel `each` runs, rather than a __global__ function.
};

/// Generated from the kernel sources when the library is built.
ArrayRef<EmbeddedKernel> embedded_kernels();

struct Image {
  std::string code;   ///< A cubin, or PTX for an architecture newer than NVRTC knows.
  std::string entry;  ///< The instance's mangled name.
};

/// Throws with the compiler's log.
Image compile(const KernelSource& source, int architecture);

/// compile(), through the disk cache.
Image cached_image(const KernelSource& source, int architecture);

}  // namespace tenon::cuda
