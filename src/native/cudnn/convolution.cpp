// Convolution through cuDNN, and the version of the loaded cuDNN.
#include "Config.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/engines/versions.h"

#if !TENON_CUDNN_ENABLED()

namespace tenon::native {

std::string cudnn_version() { return {}; }
bool try_cudnn_convolution(const ConvProblem&, const ConvTensors&) { return false; }

}  // namespace tenon::native

#else

#include "cudnn/convolution.h"
#include "cudnn/version.h"

namespace tenon::native {

std::string cudnn_version() { return cudnn::loaded_version(); }

bool try_cudnn_convolution(const ConvProblem& problem, const ConvTensors& tensors) {
  // cuDNN has few engines for 2^31 elements or more, and those have had faults, so the native
  // kernels take such problems.
  const ConvGeometry& geometry = problem.geometry;
  if (std::max(product(geometry.x), product(geometry.y)) > INT32_MAX) return false;
  return cudnn::has_convolution(geometry) && cudnn::run_convolution(problem, tensors);
}

}  // namespace tenon::native

#endif
