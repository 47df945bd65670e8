// The operators of torch.fft, which resize their input and name their scaling.
#include <tenon/functions.h>

#include <cmath>
#include <numeric>

#include "native/declarations.h"
#include "native/dispatch/entry.h"

namespace tenon::native {
namespace {

using Norm = std::optional<std::string_view>;

enum class Kind { kComplex, kFromReal, kToReal };

int64_t normalization_for(Norm norm, bool forward) {
  const std::string_view name = norm.value_or("backward");
  TENON_CHECK(name == "backward" || name == "forward" || name == "ortho",
              R"(expected norm to be "backward", "forward" or "ortho", got "{}")", name);
  if (name == "ortho") return 1;
  return (name == "forward") == forward ? 2 : 0;
}

// Without `dim`, the transform takes as many last dimensions as there are sizes, or else all.
Shape dims_for(const Tensor& self, OptionalIntArrayRef sizes, OptionalIntArrayRef dim) {
  if (dim) {
    TENON_CHECK(!sizes || sizes->size() == dim->size(),
                "expected a size for each of dims {}, got {}", *dim, *sizes);
    dim_mask(*dim, self.dim());
    return *dim;
  }
  const int64_t count = sizes ? std::ssize(*sizes) : self.dim();
  TENON_CHECK(count <= self.dim(), "expected at most {} sizes, got {}", self.dim(), count);
  Shape dims(count, 0);
  std::iota(dims.begin(), dims.end(), self.dim() - count);
  return dims;
}

// Cuts a dimension, or pads its end with zeros.
Tensor resized(const Tensor& tensor, int64_t dim, int64_t size) {
  if (size <= tensor.size(dim)) return tensor.narrow(dim, 0, size);
  Shape amounts(2 * (tensor.dim() - wrap_dim(dim, tensor.dim())), 0);
  amounts.back() = size - tensor.size(dim);
  return tenon::constant_pad_nd(tensor, amounts);
}

// An inverse transform of real numbers is the conjugate of the forward one, and so the other way.
Tensor transform(Kind kind, bool forward, const Tensor& self, OptionalIntArrayRef sizes,
                 OptionalIntArrayRef dim, Norm norm) {
  const Shape dims = dims_for(self, sizes, dim);
  const int64_t normalization = normalization_for(norm, forward);
  const ScalarType dtype = inexact_dtype(self.scalar_type());
  Tensor input = self.to(kind == Kind::kToReal || dims.empty() ? toComplexType(dtype) : dtype);
  TENON_CHECK(kind == Kind::kComplex || !dims.empty(), "expected at least one dim to transform");
  int64_t size = 0;
  for (size_t i = 0; i < dims.size(); ++i) {
    const bool is_halved = kind == Kind::kToReal && i + 1 == dims.size();
    size = is_halved ? 2 * (self.size(dims[i]) - 1) : self.size(dims[i]);
    if (sizes && (*sizes)[i] != -1) size = (*sizes)[i];
    TENON_CHECK(size >= 1, "expected at least one point along dim {}, got {}", dims[i], size);
    input = resized(input, dims[i], is_halved ? size / 2 + 1 : size);
  }
  if (kind == Kind::kToReal)
    return tenon::_fft_c2r(forward ? input.conj() : input, dims, normalization, size);
  if (input.is_complex()) return tenon::_fft_c2c(input, dims, normalization, forward);
  if (forward) return tenon::_fft_r2c(input, dims, normalization, kind == Kind::kFromReal);
  double count = 1;
  for (const int64_t each : dims) count *= static_cast<double>(input.size(each));
  // One pass conjugates and scales.
  return tenon::_fft_r2c(input, dims, 0, kind == Kind::kFromReal)
      .conj()
      .mul(std::pow(count, -0.5 * static_cast<double>(normalization)));
}

Tensor transform(Kind kind, bool forward, const Tensor& self, std::optional<int64_t> n, int64_t dim,
                 Norm norm) {
  TENON_CHECK(n != -1, "expected at least one point along dim {}, got -1", dim);
  return transform(kind, forward, self, n ? OptionalIntArrayRef(*n) : nullopt,
                   OptionalIntArrayRef(dim), norm);
}

// Returns the frequencies of 0 to count - 1 cycles in n samples. Those from `wrap` on are negative.
Tensor frequencies(int64_t count, int64_t wrap, int64_t n, double d, TensorOptions options) {
  TENON_CHECK(n >= 0, "expected an n that is not negative, got {}", n);
  TENON_CHECK(is_floating_or_complex(options.dtype()), "expected a floating dtype, got {}",
              options.dtype());
  const bool is_exact = options.dtype() == kFloat && n <= 1 << 24;
  const Tensor cycles = tenon::arange(count, options.dtype(is_exact ? kFloat : kDouble));
  if (wrap < count) cycles.slice(0, wrap).sub_(n);
  return cycles.div_(static_cast<double>(n) * d).to(options.dtype());
}

}  // namespace

#define TENON_TRANSFORMS(name, kind, forward)                                                   \
  Tensor fft_##name(const Tensor& self, std::optional<int64_t> size, int64_t dim, Norm norm) {  \
    return transform(kind, forward, self, size, dim, norm);                                     \
  }                                                                                             \
  Tensor fft_##name##2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim, Norm norm) { \
    return transform(kind, forward, self, s, OptionalIntArrayRef(dim), norm);                   \
  }                                                                                             \
  Tensor fft_##name##n(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim,      \
                       Norm norm) {                                                             \
    return transform(kind, forward, self, s, dim, norm);                                        \
  }
TENON_TRANSFORMS(fft, Kind::kComplex, true)
TENON_TRANSFORMS(ifft, Kind::kComplex, false)
TENON_TRANSFORMS(rfft, Kind::kFromReal, true)
TENON_TRANSFORMS(ihfft, Kind::kFromReal, false)
TENON_TRANSFORMS(hfft, Kind::kToReal, true)
TENON_TRANSFORMS(irfft, Kind::kToReal, false)

Tensor fft_fftfreq(int64_t n, double d, TensorOptions options) {
  return frequencies(n, n - n / 2, n, d, options);
}

Tensor fft_rfftfreq(int64_t n, double d, TensorOptions options) {
  return frequencies(n / 2 + 1, n / 2 + 1, n, d, options);
}

}  // namespace tenon::native
