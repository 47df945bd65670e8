// Sums, means and products.
#include <cmath>

#include "core/function_ref.h"
#include "native/declarations.h"
#include "native/engines/complex_value.h"
#include "native/engines/complex_views.h"
#include "native/engines/kernel_program.h"
#include "native/engines/reduction.h"
#include "native/formulas.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {
namespace {

using Dtype = std::optional<ScalarType>;

// Returns the per-row value that `build` makes from the elements of `self`, in `dtype`.
Tensor reduce_with(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, ScalarType dtype,
                   FunctionRef<KernelValue(KernelValue)> build) {
  const uint64_t mask = reduction_mask(dim, self.dim());
  Tensor out = self.new_empty(reduced_shape(self.sizes(), mask, keepdim), dtype);
  KernelProgram program(self.sizes(), mask, dtype, self.device());
  program.store(out.view(reduced_shape(self.sizes(), mask, /*keepdim=*/true)),
                build(program.load(self)));
  program.run();
  return out;
}

void sum_into(const Tensor& out, const Tensor& self, uint64_t mask, double divisor) {
  const Tensor terms = accumulable(self, out.scalar_type());
  if (!out.is_complex()) return reduce(Reducer::kSum, terms, mask, out, {}, {.parameter = divisor});
  if (out.is_cpu() && terms.scalar_type() == kComplexFloat && out.scalar_type() == kComplexFloat &&
      !terms.is_conj() && !out.is_conj() && self.dim() < kMaxRank) {
    const uint64_t without_parts = mask & ~(~uint64_t{0} << self.dim());
    return sum_into(pairs_of(out), pairs_of(terms), without_parts, divisor);
  }
  const Tensor result = out.view(reduced_shape(self.sizes(), mask, /*keepdim=*/true));
  KernelProgram program(self.sizes(), mask, toRealValueType(out.scalar_type()), out.device());
  store_complex(program, result, row_sum(load_complex(program, terms)) / ComplexValue(divisor));
  program.run();
}

// Multiplies the two halves of a dimension until one element is left.
Tensor product_by_halves(Tensor factors, int64_t dim) {
  while (factors.size(dim) > 1) {
    const int64_t length = factors.size(dim), half = length / 2;
    const Tensor products = factors.narrow(dim, 0, half).mul(factors.narrow(dim, half, half));
    if (length % 2 == 1) products.select(dim, 0).mul_(factors.select(dim, -1));
    factors = products;
  }
  return factors;
}

KernelValue sum_of_numbers(KernelValue x) {
  return row_sum(KernelProgram::apply(formulas::number_or_zero, x));
}

}  // namespace

TensorSpec sum_meta(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  return {reduced_shape(self.sizes(), reduction_mask(dim, self.dim()), keepdim),
          sum_dtype(self, dtype)};
}

void sum_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, Dtype, const Tensor& out) {
  sum_into(out, self, reduction_mask(dim, self.dim()), 1);
}

Tensor sum(const Tensor& self, Dtype dtype) { return self.sum(nullopt, false, dtype); }

TensorSpec mean_meta(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  const ScalarType result = dtype.value_or(self.scalar_type());
  TENON_CHECK(is_floating_or_complex(result), "expected a floating or complex {}, got {}",
              dtype ? "dtype" : "self or a dtype", result);
  return sum_meta(self, dim, keepdim, result);
}

void mean_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, Dtype, const Tensor& out) {
  const uint64_t mask = reduction_mask(dim, self.dim());
  sum_into(out, self, mask, static_cast<double>(reduced_length(self.sizes(), mask)));
}

Tensor mean(const Tensor& self, Dtype dtype) { return self.mean(nullopt, false, dtype); }

TensorSpec prod_meta(const Tensor& self, int64_t dim, bool keepdim, Dtype dtype) {
  return sum_meta(self, dim, keepdim, dtype);
}

void prod_kernel(const Tensor& self, int64_t dim, bool, Dtype, const Tensor& out) {
  if (out.is_complex()) {
    const Tensor factors = with_a_dim(self).to(out.scalar_type());
    factors.numel() == 0 ? out.fill_(1)
                         : out.copy_(product_by_halves(factors, dim).reshape(out.sizes()));
    return;
  }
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
  if (self.is_complex()) {
    const Tensor base = part_of(self, 0).logsumexp(dim, /*keepdim=*/true).nan_to_num_(0, 0, 0);
    const Tensor result = self.sub(base).exp_().sum(dim, keepdim).log_();
    return result.add_(base.view(result.sizes()));
  }
  return reduce_with(self, dim, keepdim, inexact_dtype(self.scalar_type()), [](KernelValue x) {
    // Subtracting an infinity from itself would give NaN.
    const KernelValue top = row_max(x), base = select(abs(top) < HUGE_VAL, top, 0);
    return log(row_sum(exp(x - base))) + base;
  });
}

Tensor nansum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  const ScalarType result = sum_dtype(self, dtype);
  if (!is_floating_or_complex(self.scalar_type())) return self.sum(dim, keepdim, dtype);
  if (self.is_complex() || !isFloatingType(result))
    return self.masked_fill(self.isnan(), 0).sum(dim, keepdim, dtype);
  return reduce_with(accumulable(self, result), dim, keepdim, result, &sum_of_numbers);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  if (self.is_complex())
    return self.nansum(dim, keepdim, dtype).div_(self.isnan().logical_not_().sum(dim, keepdim));
  return reduce_with(self, dim, keepdim, mean_meta(self, dim, keepdim, dtype).dtype,
                     [](KernelValue x) { return sum_of_numbers(x) / row_sum(equals(x, x)); });
}

}  // namespace tenon::native
