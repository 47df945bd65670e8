// Sums, means and products.
#include "native/declarations.h"
#include "native/engines/reduction.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {
namespace {

using Dtype = std::optional<ScalarType>;

Tensor without_nan(const Tensor& self) {
  return self.is_floating_point() ? self.masked_fill(self.isnan(), 0) : self;
}

}  // namespace

TensorSpec sum_meta(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  return {reduced_shape(self.sizes(), reduction_mask(dim, self.dim()), keepdim),
          sum_dtype(self, dtype)};
}

void sum_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, Dtype, const Tensor& out) {
  reduce(Reducer::kSum, accumulable(self, out.scalar_type()), reduction_mask(dim, self.dim()), out);
}

Tensor sum(const Tensor& self, Dtype dtype) { return self.sum(nullopt, false, dtype); }

TensorSpec mean_meta(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  const ScalarType result = dtype.value_or(self.scalar_type());
  TENON_CHECK(isFloatingType(result), "expected a floating {}, got {}",
              dtype ? "dtype" : "self or a dtype", result);
  return sum_meta(self, dim, keepdim, result);
}

void mean_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, Dtype, const Tensor& out) {
  const uint64_t mask = reduction_mask(dim, self.dim());
  reduce(Reducer::kSum, accumulable(self, out.scalar_type()), mask, out, {},
         {.parameter = static_cast<double>(reduced_length(self.sizes(), mask))});
}

Tensor mean(const Tensor& self, Dtype dtype) { return self.mean(nullopt, false, dtype); }

TensorSpec prod_meta(const Tensor& self, int64_t dim, bool keepdim, Dtype dtype) {
  return sum_meta(self, dim, keepdim, dtype);
}

void prod_kernel(const Tensor& self, int64_t dim, bool, Dtype, const Tensor& out) {
  reduce(Reducer::kProduct, accumulable(self, out.scalar_type()), dim_mask(dim, self.dim()), out);
}

Tensor prod(const Tensor& self, Dtype dtype) { return self.reshape(-1).prod(0, false, dtype); }

Tensor sum_to_size(const Tensor& self, IntArrayRef size) {
  TENON_CHECK(broadcasts_to(size, self.sizes()), "expected a size that broadcasts to {}, got {}",
              self.sizes(), size);
  if (size.empty()) return self.sum();
  const int64_t added = self.dim() - std::ssize(size);
  Shape dims;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (dim < added || size[dim - added] != self.size(dim)) dims.push_back(dim);
  }
  return dims.empty() ? self : self.sum(IntArrayRef(dims), /*keepdim=*/true).view(size);
}

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const ScalarType dtype = self.is_floating_point() ? self.scalar_type() : kFloat;
  const Tensor values = self.to(compute_dtype(dtype));
  if (self.numel() == 0) return values.sum(dim, keepdim).log_().to(dtype);
  const Tensor top = values.amax(dim, /*keepdim=*/true);
  top.masked_fill_(top.isinf(), 0);  // Subtracting an infinity from itself would give NaN.
  const Tensor logarithm = values.sub(top).exp_().sum(dim, keepdim).log_();
  return logarithm.add_(top.view(logarithm.sizes())).to(dtype);
}

Tensor nansum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  return without_nan(self).sum(dim, keepdim, dtype);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  const ScalarType result = mean_meta(self, dim, keepdim, dtype).dtype;
  return without_nan(self)
      .sum(dim, keepdim, compute_dtype(result))
      .div_(self.eq(self).sum(dim, keepdim))
      .to(result);
}

}  // namespace tenon::native
