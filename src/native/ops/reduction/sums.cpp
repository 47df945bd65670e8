// Sums, products, counts and extremes.
#include "native/ops/reduction/accumulation.h"

#include "native/declarations.h"

namespace tenon::native {
namespace {

using Dtype = std::optional<ScalarType>;

uint64_t mask_of(const Tensor& self, std::optional<int64_t> dim) {
  return dim ? dim_mask(*dim, self.dim()) : ~uint64_t{0};
}

// Here an empty list means no dimension.
uint64_t listed_mask(const Tensor& self, OptionalIntArrayRef dim) {
  return dim ? dim_mask(*dim, self.dim()) : ~uint64_t{0};
}

TensorSpec nonempty_spec(const Tensor& self, uint64_t mask, bool keepdim, ScalarType dtype) {
  TENON_CHECK(reduced_length(self.sizes(), mask) > 0,
              "expected elements along the reduced dimensions of self, got shape {}", self.sizes());
  return {reduced_shape(self.sizes(), mask, keepdim), dtype};
}

}  // namespace

Tensor accumulable(const Tensor& self, ScalarType dtype) {
  const ScalarType own = self.scalar_type();
  const bool exact =
      promoteTypes(own, dtype) == dtype && compute_dtype(own) == compute_dtype(dtype);
  return exact ? self : self.to(dtype);
}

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

TensorSpec extremes_meta(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return nonempty_spec(self, reduction_mask(dim, self.dim()), keepdim, self.scalar_type());
}

void amax_kernel(const Tensor& self, IntArrayRef dim, bool, const Tensor& out) {
  reduce(Reducer::kMax, self, reduction_mask(dim, self.dim()), out);
}

void amin_kernel(const Tensor& self, IntArrayRef dim, bool, const Tensor& out) {
  reduce(Reducer::kMin, self, reduction_mask(dim, self.dim()), out);
}

Tensor max(const Tensor& self) { return self.amax(); }
Tensor min(const Tensor& self) { return self.amin(); }

TensorSpec arg_extreme_meta(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return nonempty_spec(self, mask_of(self, dim), keepdim, kLong);
}

void argmax_kernel(const Tensor& self, std::optional<int64_t> dim, bool, const Tensor& out) {
  reduce(Reducer::kArgMax, self, mask_of(self, dim), {}, out);
}

void argmin_kernel(const Tensor& self, std::optional<int64_t> dim, bool, const Tensor& out) {
  reduce(Reducer::kArgMin, self, mask_of(self, dim), {}, out);
}

std::array<TensorSpec, 2> extreme_with_index_meta(const Tensor& self, int64_t dim, bool keepdim) {
  return {extremes_meta(self, dim, keepdim), arg_extreme_meta(self, dim, keepdim)};
}

void max_kernel(const Tensor& self, int64_t dim, bool, const Tensor& values,
                const Tensor& indices) {
  reduce(Reducer::kArgMax, self, mask_of(self, dim), values, indices);
}

void min_kernel(const Tensor& self, int64_t dim, bool, const Tensor& values,
                const Tensor& indices) {
  reduce(Reducer::kArgMin, self, mask_of(self, dim), values, indices);
}

std::tuple<Tensor, Tensor> aminmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  const IntArrayRef dims = dim ? IntArrayRef(*dim) : IntArrayRef();
  return {self.amin(dims, keepdim), self.amax(dims, keepdim)};
}

TensorSpec prod_meta(const Tensor& self, int64_t dim, bool keepdim, Dtype dtype) {
  return sum_meta(self, dim, keepdim, dtype);
}

void prod_kernel(const Tensor& self, int64_t dim, bool, Dtype, const Tensor& out) {
  reduce(Reducer::kProduct, accumulable(self, out.scalar_type()), mask_of(self, dim), out);
}

Tensor prod(const Tensor& self, Dtype dtype) { return self.reshape(-1).prod(0, false, dtype); }

TensorSpec count_nonzero_meta(const Tensor& self, IntArrayRef dim) {
  return sum_meta(self, dim, false, kLong);
}

void count_nonzero_kernel(const Tensor& self, IntArrayRef dim, const Tensor& out) {
  reduce(Reducer::kCountNonzero, self, reduction_mask(dim, self.dim()), out);
}

Tensor count_nonzero(const Tensor& self, std::optional<int64_t> dim) {
  return self.count_nonzero(dim ? IntArrayRef(*dim) : IntArrayRef());
}

TensorSpec truth_meta(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return {reduced_shape(self.sizes(), listed_mask(self, dim), keepdim),
          self.scalar_type() == kByte ? kByte : kBool};
}

// The count is stored as a bool, whose byte is also the uint8 answer.
void any_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, const Tensor& out) {
  reduce(Reducer::kCountNonzero, self, listed_mask(self, dim), out.view(kBool));
}

void all_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, const Tensor& out) {
  reduce(Reducer::kCountNonzero, self, listed_mask(self, dim), {}, out);
}

Tensor any(const Tensor& self, int64_t dim, bool keepdim) {
  return self.any(OptionalIntArrayRef(dim), keepdim);
}
Tensor all(const Tensor& self, int64_t dim, bool keepdim) {
  return self.all(OptionalIntArrayRef(dim), keepdim);
}
Tensor any(const Tensor& self) { return self.any(OptionalIntArrayRef()); }
Tensor all(const Tensor& self) { return self.all(OptionalIntArrayRef()); }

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

}  // namespace tenon::native
