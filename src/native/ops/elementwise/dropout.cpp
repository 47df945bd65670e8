// Dropout of elements or of whole channels, and alpha dropout.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/engines/kernel_program.h"
#include "native/ops/creation/distributions.h"

namespace tenon::native {
namespace {

KernelValue plain_dropout(KernelValue x, KernelValue is_kept, double p) {
  return x * (is_kept * (p == 1 ? 0 : 1 / (1 - p)));
}

// Sets the dropped elements to SELU's lowest value, and then restores the mean and the variance.
KernelValue selu_dropout(KernelValue x, KernelValue is_kept, double p) {
  constexpr double kLowest = -1.7580993408473766;
  const double scale = p == 1 ? 0 : 1 / std::sqrt((1 - p) * (1 + p * kLowest * kLowest));
  return scaled_difference(select(is_kept, x, kLowest), p * kLowest, scale);
}

using Rule = decltype(&plain_dropout);

// Returns a view [N, C, 1...] of the input, which has the shape of a mask of whole channels.
Tensor one_per_channel(const Tensor& input) {
  TENON_CHECK(input.dim() >= 2, "expected an input [N, C, ...], got shape {}", input.sizes());
  Shape shape(input.sizes());
  std::fill(shape.begin() + 2, shape.end(), 1);
  return make_view(input, shape, input.strides());
}

// It also fills any `mask` of the elements that are kept.
void drop_into(const Tensor& input, bool channels, double p, Rule rule, const Tensor& out,
               const Tensor& mask = {}) {
  const ScalarType dtype = input.scalar_type() == kDouble ? kDouble : kFloat;
  // With the pixels as a row, whatever depends only on a channel is computed once.
  KernelProgram program(input.sizes(), channels ? ~uint64_t{0b11} : 0, dtype, input.device());
  const KernelValue x = program.load(input);
  const KernelValue is_kept = at_most(
      p, channels ? program.load(tenon::empty_like(one_per_channel(input), dtype).uniform_())
                  : program.draw(kernel::kUniform, input, nullopt));
  program.store(out, rule(x, is_kept, p));
  if (mask.defined()) program.store(mask, is_kept);
  program.run();
}

Tensor drop(const Tensor& input, bool channels, double p, bool train, Rule rule,
            bool in_place = false) {
  check_probability(p);
  if (!train || p == 0 || input.numel() == 0) return input;
  TENON_CHECK(input.is_floating_point(), "expected an input of a floating dtype, got {}",
              input.dtype());
  if (in_place) check_writable(input, "self");
  Tensor out = in_place ? input : tenon::empty_like(input);
  drop_into(input, channels, p, rule, out);
  return out;
}

}  // namespace

std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p,
                                          std::optional<bool> train) {
  check_probability(p);
  if (!train.value_or(true)) return {input.clone(), tenon::ones_like(input, kBool)};
  const Tensor out = tenon::empty_like(input), kept = tenon::empty_like(input, kBool);
  drop_into(input, /*channels=*/false, p, plain_dropout, out, kept);
  return {out, kept};
}

Tensor dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/false, p, train, plain_dropout);
}
void dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/false, p, train, plain_dropout, /*in_place=*/true);
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/true, p, train, plain_dropout);
}
void feature_dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/true, p, train, plain_dropout, /*in_place=*/true);
}

Tensor alpha_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/false, p, train, selu_dropout);
}
void alpha_dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/false, p, train, selu_dropout, /*in_place=*/true);
}

Tensor feature_alpha_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/true, p, train, selu_dropout);
}
void feature_alpha_dropout_(const Tensor& self, double p, bool train) {
  drop(self, /*channels=*/true, p, train, selu_dropout, /*in_place=*/true);
}

}  // namespace tenon::native
