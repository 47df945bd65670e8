// Comparisons with a tolerance, and comparisons that return a single bool.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"

namespace tenon::native {

Tensor isclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  check_same_dtype("other", other, "self", self);
  TENON_CHECK(rtol >= 0 && atol >= 0,
              "expected an rtol and an atol that are not negative, got {} and {}", rtol, atol);
  Tensor close = self == other;
  if (equal_nan) close |= self.isnan() & other.isnan();
  if (rtol == 0 && atol == 0) return close;
  const Tensor reference = other.to(inexact_dtype(other.scalar_type()));
  const Tensor error = (self.type_as(reference) - reference).abs();
  return close |= error.isfinite() & (error <= (reference * rtol).abs().add_(atol));
}

bool allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return native::isclose(self, other, rtol, atol, equal_nan).all().item<bool>();
}

bool equal(const Tensor& self, const Tensor& other) {
  return self.sizes() == other.sizes() && (self == other).all().item<bool>();
}

bool is_nonzero(const Tensor& self) { return self.item().toBool(); }

}  // namespace tenon::native
