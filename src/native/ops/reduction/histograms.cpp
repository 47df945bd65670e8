// Counting elements by value.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/engines/assertions.h"

namespace tenon::native {

Tensor bincount(const Tensor& self, const Tensor& weights, int64_t minlength) {
  TENON_CHECK(self.dim() == 1, "expected a 1-d self, got shape {}", self.sizes());
  TENON_CHECK(minlength >= 0, "expected a minlength that is not negative, got {}", minlength);
  TENON_CHECK(!weights.defined() || weights.sizes() == self.sizes(),
              "expected weights of shape {}, got {}", self.sizes(), weights.sizes());
  if (self.numel() == 0) return self.new_zeros(minlength, kLong);
  const auto smallest = self.min().item<int64_t>();
  TENON_CHECK(smallest >= 0, "expected elements of self that are not negative, got {}", smallest);
  // As in ATen, weights of any dtype other than float32 are summed in float64.
  const auto summable = [&] {
    return weights.to(weights.scalar_type() == kFloat ? kFloat : kDouble);
  };
  const Tensor terms = weights.defined() ? summable() : tenon::ones_like(self, kLong);
  return terms.new_zeros(std::max(minlength, self.max().item<int64_t>() + 1))
      .index_add_(0, self.to(kLong), terms);
}

Tensor histc(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  TENON_CHECK(bins > 0, "expected positive bins, got {}", bins);
  const double least = min.toDouble(), most = max.toDouble();
  TENON_CHECK(std::isfinite(most - least) && least <= most,
              "expected a finite range from min to max, got {} and {}", least, most);
  if (self.numel() == 0) return self.new_zeros(bins);
  const Tensor values =
      self.flatten().to(self.is_floating_point() ? compute_dtype(self.scalar_type()) : kDouble);
  Tensor low = least < most ? values.new_full({}, least) : values.min();
  Tensor high = least < most ? values.new_full({}, most) : values.max();
  require(low.isfinite() & high.isfinite(), "histc", "expected a finite range of values");
  const Tensor margin = (low == high).type_as(low);
  low -= margin;
  high += margin;
  const Tensor positions = (values - low).mul_(bins).div_(high - low).nan_to_num_();
  return self.new_zeros(bins, kLong)
      .index_add_(0, positions.to(kLong).clamp_(0, bins - 1),
                  ((values >= low) & (values <= high)).to(kLong))
      .to(self.scalar_type());
}

}  // namespace tenon::native
