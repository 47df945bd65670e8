// Window functions.
#include <tenon/functions.h>

#include <numbers>

#include "core/function_ref.h"
#include "native/declarations.h"
#include "native/engines/expression.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

// `shape` is given float64 places from -1 to 1. A periodic window leaves the last of them out.
Tensor window(int64_t length, bool periodic, TensorOptions options,
              FunctionRef<Tensor(const Tensor&)> shape) {
  TENON_CHECK(length >= 0 && length < INT64_MAX,
              "expected a window_length that is not negative, got {}", length);
  TENON_CHECK(is_floating_or_complex(options.dtype()), "expected a floating dtype, got {}",
              options.dtype());
  if (length <= 1) return tenon::ones(length, options);
  const Tensor places = tenon::linspace(-1, 1, length + (periodic ? 1 : 0), options.dtype(kDouble));
  return shape(places.narrow(0, 0, length)).to(options.dtype());
}

Tensor cosine(const Tensor& places, int harmonic) {
  return places.mul(harmonic * std::numbers::pi).cos_();
}

}  // namespace

Tensor hamming_window(int64_t length, bool periodic, double alpha, double beta,
                      TensorOptions options) {
  return window(length, periodic, options,
                [&](const Tensor& x) { return cosine(x, 1).mul_(beta).add_(alpha); });
}
Tensor hamming_window(int64_t length, bool periodic, double alpha, TensorOptions options) {
  return native::hamming_window(length, periodic, alpha, 0.46, options);
}
Tensor hamming_window(int64_t length, bool periodic, TensorOptions options) {
  return native::hamming_window(length, periodic, 0.54, options);
}
Tensor hamming_window(int64_t length, TensorOptions options) {
  return native::hamming_window(length, true, options);
}

Tensor hann_window(int64_t length, bool periodic, TensorOptions options) {
  return native::hamming_window(length, periodic, 0.5, 0.5, options);
}
Tensor hann_window(int64_t length, TensorOptions options) {
  return native::hann_window(length, true, options);
}

Tensor blackman_window(int64_t length, bool periodic, TensorOptions options) {
  return window(length, periodic, options, [](const Tensor& x) {
    return cosine(x, 1).mul_(0.5).add_(cosine(x, 2), 0.08).add_(0.42);
  });
}
Tensor blackman_window(int64_t length, TensorOptions options) {
  return native::blackman_window(length, true, options);
}

Tensor bartlett_window(int64_t length, bool periodic, TensorOptions options) {
  return window(length, periodic, options, [&](const Tensor& x) {
    Tensor heights = tenon::empty(length, options);
    Expression e(kDouble, options.dtype());
    (e.input(1) - e.apply(formulas::abs_default, e.input(x))).write_to(heights);
    return heights;
  });
}
Tensor bartlett_window(int64_t length, TensorOptions options) {
  return native::bartlett_window(length, true, options);
}

// The scaled Bessel functions do not overflow for a large beta.
Tensor kaiser_window(int64_t length, bool periodic, double beta, TensorOptions options) {
  return window(length, periodic, options, [&](const Tensor& x) {
    Tensor values = tenon::empty(length, options);
    Expression e(compute_dtype(toRealValueType(options.dtype())), options.dtype());
    const Term place = e.input(x), peak = e.input(std::abs(beta));
    const Term height = e.apply(formulas::sqrt_default, e.input(1) - place * place) * peak;
    const double at_peak = tenon::special_i0e(tenon::full({}, beta, kDouble)).item<double>();
    const Term scaled = e.apply(formulas::special_i0e_default, height) * e.input(1 / at_peak);
    (scaled * exp(height - peak)).write_to(values);
    return values;
  });
}
Tensor kaiser_window(int64_t length, bool periodic, TensorOptions options) {
  return native::kaiser_window(length, periodic, 12, options);
}
Tensor kaiser_window(int64_t length, TensorOptions options) {
  return native::kaiser_window(length, true, options);
}

}  // namespace tenon::native
