// The libraries and kernel families that can do an operator's work, and tracing which one did.
#pragma once

#include <tenon/export.h>

#include "core/function_ref.h"

namespace tenon {

enum class Backend {
  kNative,  ///< This is Tenon's own code, which may call a vendor's GEMM for parts of the work.
  kHighway,
  kNvrtc,
  kBlas,
  kLapack,
  kOneDnn,
  kCublasLt,
  kCudnn,
  kCusparseLt,
  kCufft,
  kCusolver,
};

/// Returns the name that users see.
constexpr const char* name_of(Backend backend) {
  switch (backend) {
    case Backend::kNative: return "native";
    case Backend::kHighway: return "Highway";
    case Backend::kNvrtc: return "NVRTC";
    case Backend::kBlas: return "BLAS";
    case Backend::kLapack: return "LAPACK";
    case Backend::kCufft: return "cuFFT";
    case Backend::kCusolver: return "cuSOLVER";
    case Backend::kOneDnn: return "oneDNN";
    case Backend::kCublasLt: return "cuBLASLt";
    case Backend::kCudnn: return "cuDNN";
    case Backend::kCusparseLt: return "cuSPARSELt";
  }
  return "";
}

/// Says that a back end has taken this thread's work. Call it once the back end cannot decline.
void note_backend(Backend backend);

/// Calls note_backend() if `took_it`, and returns that.
inline bool note_backend_if(bool took_it, Backend backend) {
  if (took_it) note_backend(backend);
  return took_it;
}

namespace detail {

/// Runs `work`, and returns the first back end that it notes, or `otherwise` if it notes none.
TENON_API Backend trace_backend(FunctionRef<void()> work, Backend otherwise);

}  // namespace detail
}  // namespace tenon
