// Sums, means and products.
#include <cmath>

#include "core/function_ref.h"
#include "native/declarations.h"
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

KernelValue sum_of_numbers(KernelValue x) {
  return row_sum(KernelProgram::apply(formulas::number_or_zero, x));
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
  return reduce_with(self, dim, keepdim, dtype, [](KernelValue x) {
    // Subtracting an infinity from itself would give NaN.
    const KernelValue top = row_max(x), base = select(abs(top) < HUGE_VAL, top, 0);
    return log(row_sum(exp(x - base))) + base;
  });
}

Tensor nansum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  const ScalarType result = sum_dtype(self, dtype);
  if (!self.is_floating_point()) return self.sum(dim, keepdim, dtype);
  if (!isFloatingType(result)) return self.masked_fill(self.isnan(), 0).sum(dim, keepdim, dtype);
  return reduce_with(accumulable(self, result), dim, keepdim, result, &sum_of_numbers);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  return reduce_with(self, dim, keepdim, mean_meta(self, dim, keepdim, dtype).dtype,
                     [](KernelValue x) { return sum_of_numbers(x) / row_sum(equals(x, x)); });
}

}  // namespace tenon::native
