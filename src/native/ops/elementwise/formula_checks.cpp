// The functions that formulas name under `check`. They check more than dtypes and broadcasting.
#include "native/declarations.h"
#include "native/dispatch/entry.h"

namespace tenon::native {
namespace {

ScalarType dtype_of(const Tensor& tensor) { return tensor.scalar_type(); }
ScalarType dtype_of(const Scalar& number) { return number.type(); }

template <class Other>
void check_factor(const Tensor& self, const Other& other, const Scalar& alpha) {
  if (alpha.type() == kLong) return;
  const ScalarType dtype = native::result_type(self, other);
  TENON_CHECK(alpha.isBoolean() ? dtype == kBool : canCast(alpha.type(), dtype),
              "expected an alpha that suits {} operands, got {}", dtype, alpha);
}

void check_not_bool(const char* name, ScalarType dtype) {
  TENON_CHECK(dtype != kBool,
              "expected {} of a numeric dtype, got bool; use logical_xor or logical_not", name);
}

template <class Other>
void check_difference(const Tensor& self, const Other& other, const Scalar& alpha) {
  check_not_bool("self", dtype_of(self));
  check_not_bool("other", dtype_of(other));
  check_factor(self, other, alpha);
}

void check_bool(const char* name, const Tensor& mask) { check_dtype(name, mask, dtype_set(kBool)); }

}  // namespace

void check_alpha(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  check_factor(self, other, alpha);
}
void check_alpha(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  check_factor(self, other, alpha);
}
void check_subtraction(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  check_difference(self, other, alpha);
}
void check_subtraction(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  check_difference(self, other, alpha);
}

void check_exponent(const Tensor& self, const Scalar& exponent) {
  TENON_CHECK(is_floating_or_complex(native::result_type(self, exponent)) || exponent.toLong() >= 0,
              "expected an exponent that is not negative for {} self, got {}", self.dtype(),
              exponent);
}

void check_condition(const Tensor& condition, const Tensor&, const Tensor&) {
  check_bool("condition", condition);
}
void check_condition(const Tensor& condition, const Scalar&, const Tensor&) {
  check_bool("condition", condition);
}
void check_condition(const Tensor& condition, const Tensor&, const Scalar&) {
  check_bool("condition", condition);
}
void check_condition(const Tensor& condition, const Scalar&, const Scalar&) {
  check_bool("condition", condition);
}

void check_mask(const Tensor& self, const Tensor& mask, const Scalar& value) {
  check_bool("mask", mask);
  value.check_fits(self.scalar_type());
}

void check_mask(const Tensor&, const Tensor& mask, const Tensor& value) {
  check_bool("mask", mask);
  TENON_CHECK(value.dim() == 0, "expected a 0-d value, got shape {}", value.sizes());
}

void check_bound(const Tensor& self, const Scalar& bound) { check_bounds(self, bound, bound); }
void check_bound(const Tensor&, const Tensor&) {}

// An integer bound that the dtype cannot hold would wrap around, and become a different bound.
void check_bounds(const Tensor& self, const std::optional<Scalar>& min,
                  const std::optional<Scalar>& max) {
  const Scalar low = min.value_or(0), high = max.value_or(0);
  const bool promotes_to_floating =
      self.is_floating_point() || low.isFloatingPoint() || high.isFloatingPoint();
  if (promotes_to_floating || self.scalar_type() == kBool) return;
  low.check_fits(self.scalar_type());
  high.check_fits(self.scalar_type());
}

void check_bounds(const Tensor& self, const Scalar& min, const Scalar& max) {
  check_bounds(self, std::optional(min), std::optional(max));
}

void check_celu(const Tensor&, const Scalar& alpha) {
  TENON_CHECK(alpha.toBool(), "expected an alpha other than 0");
}

void check_softshrink(const Tensor& self, const Scalar& lambd) {
  TENON_CHECK(lambd.toDouble() >= 0, "expected a lambd that is not negative, got {}", lambd);
  lambd.check_fits(self.scalar_type());
}

// With a negative factor, the result's sign no longer tells the input's.
void check_leaky_relu_backward(const Tensor&, const Tensor&, const Scalar& negative_slope,
                               bool self_is_result) {
  TENON_CHECK(!self_is_result || negative_slope.toDouble() >= 0,
              "expected the input rather than the result for a negative_slope of {}",
              negative_slope);
}

void check_elu_backward(const Tensor&, const Scalar& alpha, const Scalar&, const Scalar&,
                        bool is_result, const Tensor&) {
  TENON_CHECK(!is_result || alpha.toDouble() >= 0,
              "expected the input rather than the result for an alpha of {}", alpha);
}

}  // namespace tenon::native
