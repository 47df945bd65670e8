// Covariances and correlations between rows.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/assertions.h"

namespace tenon::native {
namespace {

void check_weights(const char* name, const Tensor& weights, bool are_counts, int64_t observations) {
  if (!weights.defined()) return;
  TENON_CHECK(weights.dim() <= 1 && weights.numel() == observations &&
                  (are_counts ? isIntegralType(weights.scalar_type(), /*include_bool=*/false)
                              : weights.is_floating_point()),
              "expected {} to be {} {} numbers, got {} of shape {}", name, observations,
              are_counts ? "whole" : "floating", weights.dtype(), weights.sizes());
  require(weights.ge(0), "cov", "expected weights that are not negative");
}

}  // namespace

Tensor cov(const Tensor& self, int64_t correction, const Tensor& fweights, const Tensor& aweights) {
  TENON_CHECK(self.dim() <= 2, "expected self to have at most 2 dimensions, got shape {}",
              self.sizes());
  const Tensor given = tenon::atleast_2d(self);
  const int64_t observations = given.size(1);
  check_weights("fweights", fweights, /*are_counts=*/true, observations);
  check_weights("aweights", aweights, /*are_counts=*/false, observations);
  ScalarType dtype = inexact_dtype(self.scalar_type());
  if (aweights.defined() && aweights.dim() > 0) dtype = promoteTypes(dtype, aweights.scalar_type());
  const Tensor rows = given.to(compute_dtype(dtype));
  const ScalarType real = toRealValueType(rows.scalar_type());
  Tensor weights = fweights.defined() ? fweights.to(real) : aweights;
  if (!weights.defined()) {
    const Tensor centered = rows.sub(rows.mean(1, /*keepdim=*/true));
    return centered.mm(centered.mH())
        .div_(std::max<int64_t>(observations - correction, 0))
        .squeeze()
        .to(dtype);
  }
  weights = fweights.defined() && aweights.defined() ? weights.mul(aweights) : weights.to(real);
  const Tensor total = weights.sum();
  if (observations > 0) require(total.ne(0), "cov", "expected weights whose sum is not 0");
  const Tensor centered = rows.sub(rows.mul(weights).sum(1, /*keepdim=*/true).div_(total));
  const Tensor share =
      aweights.defined() ? weights.mul(aweights).sum().div_(total) : tenon::ones_like(total);
  return centered.mm(centered.mul(weights).mH())
      .div_(total.sub(share, correction).clamp_min_(0))
      .squeeze()
      .to(dtype);
}

Tensor corrcoef(const Tensor& self) {
  const ScalarType dtype = inexact_dtype(self.scalar_type());
  const Tensor covariances = self.to(compute_dtype(dtype)).cov();
  if (covariances.dim() == 0) return covariances.div(covariances).to(dtype);
  const Tensor deviations = tenon::real(covariances.diagonal()).sqrt();
  covariances.div_(deviations.unsqueeze(1)).div_(deviations);
  // Rounding may leave a correlation just beyond 1.
  (self.is_complex() ? tenon::view_as_real(covariances) : covariances).clamp_(-1, 1);
  return covariances.to(dtype);
}

}  // namespace tenon::native
