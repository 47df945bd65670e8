// Convolutions and matrix products through oneDNN, and which oneDNN that is.
#include "Config.h"
#include "native/backends.h"

#if !TENON_ONEDNN_ENABLED()

namespace tenon::native {

std::string onednn_version() { return {}; }
bool onednn_takes(ScalarType) { return false; }
bool try_onednn_convolution(const ConvGeometry&, ConvPass, const ConvTensors&) { return false; }
bool try_onednn_gemm(const Gemm&) { return false; }

}  // namespace tenon::native

#else

#include <tenon/context.h>

#include "onednn/operations.h"

namespace tenon::native {

std::string onednn_version() { return onednn::loaded_version(); }

bool onednn_takes(ScalarType dtype) {
  return (dtype == kFloat || dtype == kBFloat16) && globalContext().userEnabledMkldnn();
}

// Its kernels keep byte offsets in 32 bits here and there.
constexpr int64_t kMostElements = INT32_MAX / 4;

bool try_onednn_convolution(const ConvGeometry& geometry, ConvPass pass,
                            const ConvTensors& tensors) {
  return std::max(product(geometry.x), product(geometry.y)) / geometry.x[0] <= kMostElements &&
         std::max(product(geometry.x), product(geometry.y)) <= INT32_MAX &&
         onednn::run_convolution(geometry, pass, tensors);
}

bool try_onednn_gemm(const Gemm& gemm) {
  const auto fits = [](const Matrix& matrix, int64_t rows, int64_t columns) {
    return matrix.leading * (matrix.transposed ? columns : rows) <= kMostElements;
  };
  return fits(gemm.a, gemm.m, gemm.k) && fits(gemm.b, gemm.k, gemm.n) &&
         fits(gemm.d, gemm.m, gemm.n) && (gemm.bias == nullptr || gemm.alpha == 1) &&
         onednn::run_gemm(gemm);
}

}  // namespace tenon::native

#endif
