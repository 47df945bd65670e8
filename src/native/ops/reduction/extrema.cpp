// Maxima and minima, and their indices.
#include "native/declarations.h"
#include "native/engines/reduction.h"

namespace tenon::native {
namespace {

// Without a dim, every dimension is reduced.
uint64_t mask_of(const Tensor& self, std::optional<int64_t> dim) {
  return dim ? dim_mask(*dim, self.dim()) : ~uint64_t{0};
}

TensorSpec nonempty_spec(const Tensor& self, uint64_t mask, bool keepdim, ScalarType dtype) {
  TENON_CHECK(reduced_length(self.sizes(), mask) > 0,
              "expected elements along the reduced dimensions of self, got shape {}", self.sizes());
  return {reduced_shape(self.sizes(), mask, keepdim), dtype};
}

}  // namespace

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
  const TensorSpec spec = extremes_meta(self, dims, keepdim);
  const Tensor low = allocate(spec, self.device()), high = allocate(spec, self.device());
  reduce(Reducer::kBounds, self, reduction_mask(dims, self.dim()), low, high);
  return {low, high};
}

}  // namespace tenon::native
