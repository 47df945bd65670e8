// The three kernels behind every Fourier transform.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/engines/complex_views.h"
#include "native/engines/fft.h"

namespace tenon::native {
namespace {

// `last_size` replaces the size of the last of `dims`. The result keeps the order of self's
// strides.
TensorSpec transformed_spec(const Tensor& self, IntArrayRef dims, int64_t normalization,
                            ScalarType dtype, std::optional<int64_t> last_size) {
  TENON_CHECK(normalization >= 0 && normalization <= 2,
              "expected a normalization of 0, 1 or 2, got {}", normalization);
  dim_mask(dims, self.dim());
  for (const int64_t dim : dims)
    TENON_CHECK(self.size(dim) > 0, "expected elements along dim {}, got shape {}", dim,
                self.sizes());
  Shape shape(self.sizes());
  if (last_size) shape[wrap_dim(dims.back(), self.dim())] = *last_size;
  checked_numel(shape);
  return {shape, dtype,
          dense_strides(shape, stride_order(self.sizes(), ArrayRef<IntArrayRef>(self.strides())))};
}

int64_t last_size_of(const Tensor& self, IntArrayRef dims) {
  TENON_CHECK(!dims.empty(), "expected at least one dim to transform");
  return self.size(dims.back());
}

// A normalization of 1 divides by the root of the number of points, and one of 2 by that number.
void transform(const Tensor& self, IntArrayRef dims, int64_t normalization, bool is_inverse,
               const Tensor& out) {
  Fft fft{resolved(self), out, {}, is_inverse, 1};
  for (const int64_t dim : dims) {
    fft.dims.push_back(wrap_dim(dim, self.dim()));
    fft.scale *= std::pow(fft.signal().size(dim), -0.5 * static_cast<double>(normalization));
  }
  out.is_cpu() ? transform_cpu(fft) : transform_cuda(fft);
}

}  // namespace

TensorSpec fft_c2c_meta(const Tensor& self, IntArrayRef dim, int64_t normalization, bool) {
  return transformed_spec(self, dim, normalization, self.scalar_type(), nullopt);
}

void fft_c2c_kernel(const Tensor& self, IntArrayRef dim, int64_t normalization, bool forward,
                    const Tensor& out) {
  dim.empty() ? void(out.copy_(self)) : transform(self, dim, normalization, !forward, out);
}

TensorSpec fft_r2c_meta(const Tensor& self, IntArrayRef dim, int64_t normalization, bool onesided) {
  const int64_t size = last_size_of(self, dim);
  return transformed_spec(self, dim, normalization, toComplexType(self.scalar_type()),
                          onesided ? size / 2 + 1 : size);
}

void fft_r2c_kernel(const Tensor& self, IntArrayRef dim, int64_t normalization, bool onesided,
                    const Tensor& out) {
  const int64_t last = dim.back(), size = self.size(last), kept = size / 2 + 1;
  transform(self, dim, normalization, /*is_inverse=*/false, out.narrow(last, 0, kept));
  if (onesided || kept == size) return;
  // The other frequencies are the conjugates of those at the opposite indices.
  Tensor opposite = out.narrow(last, 1, size - kept).flip(dim);
  if (dim.size() > 1)
    opposite = opposite.roll(Shape(dim.size() - 1, 1), dim.slice(0, dim.size() - 1));
  out.slice(last, kept).copy_(opposite.conj());
}

TensorSpec fft_c2r_meta(const Tensor& self, IntArrayRef dim, int64_t normalization,
                        int64_t last_dim_size) {
  TENON_CHECK(last_dim_size >= 1 && last_dim_size / 2 < last_size_of(self, dim),
              "expected a last_dim_size from 1 to {}, got {}", 2 * last_size_of(self, dim) - 1,
              last_dim_size);
  return transformed_spec(self, dim, normalization, toRealValueType(self.scalar_type()),
                          last_dim_size);
}

void fft_c2r_kernel(const Tensor& self, IntArrayRef dim, int64_t normalization,
                    int64_t last_dim_size, const Tensor& out) {
  transform(self.narrow(dim.back(), 0, last_dim_size / 2 + 1), dim, normalization,
            /*is_inverse=*/true, out);
}

}  // namespace tenon::native
