// Quantiles, which read a sorted copy.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"

namespace tenon::native {
namespace {

// Returns the place of each quantile in each sorted row, where NaN comes last.
Tensor ranks_in(const Tensor& sorted, const Tensor& q, bool ignores_nan) {
  const int64_t last = sorted.size(-1) - 1;
  // ATen's ranks have the input's dtype, and it refuses rows that float32 cannot count.
  const Tensor fractions = q.reshape(-1).to(last < 1 << 24 ? q.scalar_type() : kDouble);
  if (ignores_nan) return fractions.mul(sorted.eq(sorted).sum(-1, true).sub_(1).clamp_min_(0));
  return tenon::where(sorted.narrow(-1, last, 1).isnan(), last, fractions.mul(last));
}

Tensor interpolated(const Tensor& sorted, const Tensor& ranks, std::string_view interpolation) {
  // A q out of range is reported later on a GPU, and must read nothing outside until then.
  const auto at = [&](const Tensor& places) {
    return sorted.gather(-1, places.to(kLong).clamp_(0, sorted.size(-1) - 1));
  };
  if (interpolation == "lower") return at(ranks);
  if (interpolation == "higher") return at(ranks.ceil());
  if (interpolation == "nearest") return at(ranks.round());
  if (interpolation == "midpoint") return at(ranks).lerp_(at(ranks.ceil()), 0.5);
  TENON_CHECK(interpolation == "linear",
              "expected the interpolation linear, lower, higher, nearest or midpoint, got \"{}\"",
              interpolation);
  return at(ranks).lerp_(at(ranks.ceil()), ranks.frac().to(sorted.scalar_type()));
}

Tensor quantiles(const Tensor& self, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                 std::string_view interpolation, bool ignores_nan) {
  TENON_CHECK(self.numel() > 0, "expected self to have elements, got shape {}", self.sizes());
  TENON_CHECK(q.dim() <= 1, "expected q to be a number or a vector, got shape {}", q.sizes());
  check_same_dtype("q", q, "self", self);
  require_within({q}, 0, 1, ignores_nan ? "nanquantile" : "quantile", "expected q from 0 to 1");
  const int64_t along = wrap_dim(dim.value_or(0), self.dim());
  const bool takes_all = !dim || self.dim() == 0;
  const Tensor sorted = std::get<0>((takes_all ? self.flatten() : self.movedim(along, -1)).sort());
  Shape sizes(q.sizes());
  for (int64_t each = 0; each < self.dim(); ++each) {
    const bool is_reduced = takes_all || each == along;
    if (!is_reduced || keepdim) sizes.push_back(is_reduced ? 1 : self.size(each));
  }
  const Tensor ranks = ranks_in(sorted, q.to(self.device()), ignores_nan);
  return interpolated(sorted, ranks, interpolation).movedim(-1, 0).reshape(sizes);
}

Tensor as_tensor(double q, const Tensor& self) {
  TENON_CHECK(q >= 0 && q <= 1, "expected q from 0 to 1, got {}", q);
  return self.new_full({}, q);
}

}  // namespace

Tensor quantile(const Tensor& self, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                std::string_view interpolation) {
  return quantiles(self, q, dim, keepdim, interpolation, /*ignores_nan=*/false);
}

Tensor quantile(const Tensor& self, double q, std::optional<int64_t> dim, bool keepdim,
                std::string_view interpolation) {
  return quantiles(self, as_tensor(q, self), dim, keepdim, interpolation, /*ignores_nan=*/false);
}

Tensor nanquantile(const Tensor& self, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                   std::string_view interpolation) {
  return quantiles(self, q, dim, keepdim, interpolation, /*ignores_nan=*/true);
}

Tensor nanquantile(const Tensor& self, double q, std::optional<int64_t> dim, bool keepdim,
                   std::string_view interpolation) {
  return quantiles(self, as_tensor(q, self), dim, keepdim, interpolation, /*ignores_nan=*/true);
}

}  // namespace tenon::native
