// Counting elements by value.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/engines/assertions.h"
#include "native/engines/histogram.h"

namespace tenon::native {

Tensor bincount(const Tensor& self, const Tensor& weights, int64_t minlength) {
  TENON_CHECK(self.dim() == 1, "expected a 1-d self, got shape {}", self.sizes());
  TENON_CHECK(minlength >= 0, "expected a minlength that is not negative, got {}", minlength);
  TENON_CHECK(!weights.defined() || weights.sizes() == self.sizes(),
              "expected weights of shape {}, got {}", self.sizes(), weights.sizes());
  if (self.numel() == 0) return self.new_zeros(minlength, kLong);
  const auto [low, high] = self.aminmax();
  const auto smallest = low.item<int64_t>(), largest = high.item<int64_t>();
  TENON_CHECK(smallest >= 0, "expected elements of self that are not negative, got {}", smallest);
  TENON_CHECK(largest < INT64_MAX, "expected elements of self below 2^63 - 1");
  Histogram histogram{.values = self.contiguous(), .bins = std::max(minlength, largest + 1)};
  // As in ATen, weights of any dtype other than float32 are summed in float64.
  if (weights.defined())
    histogram.weights = weights.to(weights.scalar_type() == kFloat ? kFloat : kDouble).contiguous();
  return fill_histogram(histogram);
}

Tensor histc(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  TENON_CHECK(bins > 0 && bins < int64_t{1} << 53, "expected positive bins below 2^53, got {}",
              bins);
  const double least = min.toDouble(), most = max.toDouble();
  TENON_CHECK(std::isfinite(most - least) && least <= most,
              "expected a finite range from min to max, got {} and {}", least, most);
  if (self.numel() == 0) return self.new_zeros(bins);
  const ScalarType dtype = self.is_floating_point() ? compute_dtype(self.scalar_type()) : kDouble;
  Tensor low, high;
  if (least < most) {
    low = tenon::full({}, least, dtype);
    high = tenon::full({}, most, dtype);
  } else {
    std::tie(low, high) = self.aminmax();
    low = low.to(dtype);
    high = high.to(dtype);
  }
  require(low.isfinite() & high.isfinite(), "histc", "expected a finite range of values");
  const Tensor margin = (low == high).type_as(low);
  // float32 cannot tell more bins than these apart.
  const bool needs_double = bins > 1 << 24 || dtype == kDouble;
  const ScalarType compute = needs_double ? kDouble : kFloat;
  return fill_histogram({.values = (needs_double ? self.to(kDouble) : self).contiguous().view(-1),
                         .bins = bins,
                         .low = (low - margin).to(compute),
                         .high = (high + margin).to(compute)})
      .to(self.scalar_type());
}

}  // namespace tenon::native
