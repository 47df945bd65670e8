#include <tenon/functions.h>
#include <tenon/grad_mode.h>
#include <tenon/nn/init.h>

#include <cmath>
#include <numbers>

#include "core/dtypes.h"
#include "core/shape.h"

namespace tenon::nn::init {
namespace {

double xavier_deviation(const Tensor& tensor, double gain) {
  const auto [in, out] = _calculate_fan_in_and_fan_out(tensor);
  return gain * std::sqrt(2 / static_cast<double>(std::max<int64_t>(in + out, 1)));
}

double kaiming_deviation(const Tensor& tensor, double slope, Choice mode, Choice nonlinearity) {
  TENON_CHECK(mode == kFanIn || mode == kFanOut, "expected the mode kFanIn or kFanOut");
  const auto [in, out] = _calculate_fan_in_and_fan_out(tensor);
  return calculate_gain(nonlinearity, slope) /
         std::sqrt(std::max<int64_t>(mode == kFanIn ? in : out, 1));
}

Tensor uniform_with(const Tensor& tensor, double deviation) {
  return uniform_(tensor, -std::numbers::sqrt3 * deviation, std::numbers::sqrt3 * deviation);
}

}  // namespace

double calculate_gain(Choice nonlinearity, double slope) {
  if (nonlinearity == kTanh) return 5. / 3;
  if (nonlinearity == kReLU) return std::numbers::sqrt2;
  if (nonlinearity == kLeakyReLU) return std::sqrt(2 / (1 + slope * slope));
  TENON_CHECK(nonlinearity == kLinear || (nonlinearity >= kConv1D && nonlinearity <= kSigmoid),
              "expected kLinear, a convolution, kSigmoid, kTanh, kReLU or kLeakyReLU");
  return 1;
}

std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor) {
  TENON_CHECK(tensor.dim() >= 2, "expected a weight of at least 2 dimensions, got shape {}",
              tensor.sizes());
  const int64_t field = product(tensor.sizes().slice(2));
  return {tensor.size(1) * field, tensor.size(0) * field};
}

Tensor constant_(const Tensor& tensor, const Scalar& value) {
  const NoGradGuard no_grad;
  return tensor.fill_(value);
}

Tensor eye_(const Tensor& matrix) {
  TENON_CHECK(matrix.dim() == 2, "eye_: expected a matrix, got shape {}", matrix.sizes());
  const NoGradGuard no_grad;
  return matrix.zero_().fill_diagonal_(1);
}

Tensor dirac_(const Tensor& tensor) {
  TENON_CHECK(tensor.dim() >= 3, "dirac_: expected a convolution's weight, got shape {}",
              tensor.sizes());
  const NoGradGuard no_grad;
  Tensor centers = tensor.zero_();
  while (centers.dim() > 2) centers = centers.select(-1, centers.size(-1) / 2);
  centers.fill_diagonal_(1);
  return tensor;
}

Tensor uniform_(const Tensor& tensor, double low, double high) {
  const NoGradGuard no_grad;
  return tensor.uniform_(low, high);
}

Tensor normal_(const Tensor& tensor, double mean, double std) {
  const NoGradGuard no_grad;
  return tensor.normal_(mean, std);
}

Tensor trunc_normal_(const Tensor& tensor, double mean, double std, double low, double high) {
  TENON_CHECK(std > 0 && low <= high, "trunc_normal_: expected a positive std and low <= high");
  const NoGradGuard no_grad;
  const double scale = std * std::numbers::sqrt2;
  const Tensor drawn =
      tenon::empty_like(tensor, compute_dtype(tensor.scalar_type()))
          .uniform_(std::erf((low - mean) / scale), std::erf((high - mean) / scale));
  return tensor.copy_(drawn.erfinv_().mul_(scale).add_(mean).clamp_(low, high));
}

Tensor orthogonal_(const Tensor& tensor, double gain) {
  TENON_CHECK(tensor.dim() >= 2, "orthogonal_: expected at least 2 dimensions, got shape {}",
              tensor.sizes());
  const NoGradGuard no_grad;
  const int64_t rows = tensor.size(0), columns = product(tensor.sizes().slice(1));
  const auto [q, r] =
      tenon::linalg_qr(tenon::randn({std::max(rows, columns), std::min(rows, columns)},
                                    tensor.options().dtype(compute_dtype(tensor.scalar_type()))));
  // The signs make the distribution uniform.
  const Tensor tall = q.mul(r.diagonal().sgn()).mul_(gain);
  return tensor.copy_((rows < columns ? tall.t() : tall).reshape(tensor.sizes()));
}

Tensor xavier_uniform_(const Tensor& tensor, double gain) {
  return uniform_with(tensor, xavier_deviation(tensor, gain));
}
Tensor xavier_normal_(const Tensor& tensor, double gain) {
  return normal_(tensor, 0, xavier_deviation(tensor, gain));
}

Tensor kaiming_uniform_(const Tensor& tensor, double slope, Choice mode, Choice nonlinearity) {
  return uniform_with(tensor, kaiming_deviation(tensor, slope, mode, nonlinearity));
}
Tensor kaiming_normal_(const Tensor& tensor, double slope, Choice mode, Choice nonlinearity) {
  return normal_(tensor, 0, kaiming_deviation(tensor, slope, mode, nonlinearity));
}

}  // namespace tenon::nn::init
