// Dropout of elements or of whole channels, and alpha dropout.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/engines/expression.h"
#include "native/formulas.h"
#include "native/ops/creation/distributions.h"

namespace tenon::native {
namespace {

// Writes input * kept / (1 - p).
void apply_dropout(const Tensor& input, const Tensor& kept, double p, const Tensor& out) {
  Expression expression(input.scalar_type());
  const Term factor = expression.input(kept) * expression.input(p == 1 ? 0 : 1 / (1 - p));
  (expression.input(input) * factor).write_to(out);
}

// Sets the dropped elements to SELU's lowest value, and then restores the mean and the variance.
void apply_alpha_dropout(const Tensor& input, const Tensor& kept, double p, const Tensor& out) {
  constexpr double kLowest = -1.7580993408473766;
  const double scale = p == 1 ? 0 : 1 / std::sqrt((1 - p) * (1 + p * kLowest * kLowest));
  Expression e(input.scalar_type());
  const Term value =
      e.apply(formulas::where_self, {e.input(kept), e.input(input), e.input(kLowest)});
  ((value - e.input(p * kLowest)) * e.input(scale)).write_to(out);
}

// Returns a view [N, C, 1...] of the input, which has the shape of a mask of whole channels.
Tensor one_per_channel(const Tensor& input) {
  TENON_CHECK(input.dim() >= 2, "expected an input [N, C, ...], got shape {}", input.sizes());
  Shape shape(input.sizes());
  std::fill(shape.begin() + 2, shape.end(), 1);
  return make_view(input, shape, input.strides());
}

Tensor drop(const Tensor& input, bool channels, double p, bool train,
            decltype(&apply_dropout) apply, bool in_place = false) {
  check_probability(p);
  if (!train || p == 0 || input.numel() == 0) return input;
  TENON_CHECK(input.is_floating_point(), "expected an input of a floating dtype, got {}",
              input.dtype());
  if (in_place) check_writable(input, "self");
  const Tensor kept = uniform_like(channels ? one_per_channel(input) : input, nullopt) >= p;
  Tensor out = in_place ? input : tenon::empty_like(input);
  apply(input, kept, p, out);
  return out;
}

}  // namespace

std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p,
                                          std::optional<bool> train) {
  check_probability(p);
  if (!train.value_or(true)) return {input.clone(), tenon::ones_like(input, kBool)};
  const Tensor kept = uniform_like(input, nullopt) >= p;
  Tensor out = tenon::empty_like(input);
  apply_dropout(input, kept, p, out);
  return {out, kept};
}

Tensor dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/false, p, train, apply_dropout);
}
void dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/false, p, train, apply_dropout, /*in_place=*/true);
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/true, p, train, apply_dropout);
}
void feature_dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/true, p, train, apply_dropout, /*in_place=*/true);
}

Tensor alpha_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/false, p, train, apply_alpha_dropout);
}
void alpha_dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/false, p, train, apply_alpha_dropout, /*in_place=*/true);
}

Tensor feature_alpha_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/true, p, train, apply_alpha_dropout);
}
void feature_alpha_dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/true, p, train, apply_alpha_dropout, /*in_place=*/true);
}

}  // namespace tenon::native
