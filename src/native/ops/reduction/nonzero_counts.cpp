// Counting the elements that are not zero, which also answers `any` and `all`.
#include "native/declarations.h"
#include "native/engines/reduction.h"

namespace tenon::native {
namespace {

// Unlike in other reductions, an empty list of dims reduces nothing in `any` and `all`.
uint64_t listed_mask(const Tensor& self, OptionalIntArrayRef dim) {
  return dim ? dim_mask(*dim, self.dim()) : ~uint64_t{0};
}

Tensor countable(const Tensor& self) { return self.is_complex() ? self.to(kBool) : self; }

}  // namespace

TensorSpec count_nonzero_meta(const Tensor& self, IntArrayRef dim) {
  return sum_meta(self, dim, false, kLong);
}

void count_nonzero_kernel(const Tensor& self, IntArrayRef dim, const Tensor& out) {
  reduce(Reducer::kCountNonzero, countable(self), reduction_mask(dim, self.dim()), out);
}

Tensor count_nonzero(const Tensor& self, std::optional<int64_t> dim) {
  return self.count_nonzero(dim ? IntArrayRef(*dim) : IntArrayRef());
}

TensorSpec truth_meta(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return {reduced_shape(self.sizes(), listed_mask(self, dim), keepdim),
          self.scalar_type() == kByte ? kByte : kBool};
}

// Storing the count as a bool gives 0 or 1, which is also the right byte for a uint8 result.
void any_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, const Tensor& out) {
  reduce(Reducer::kCountNonzero, countable(self), listed_mask(self, dim), out.view(kBool));
}

void all_kernel(const Tensor& self, OptionalIntArrayRef dim, bool, const Tensor& out) {
  reduce(Reducer::kCountNonzero, countable(self), listed_mask(self, dim), {}, out);
}

Tensor any(const Tensor& self, int64_t dim, bool keepdim) {
  return self.any(OptionalIntArrayRef(dim), keepdim);
}
Tensor all(const Tensor& self, int64_t dim, bool keepdim) {
  return self.all(OptionalIntArrayRef(dim), keepdim);
}
Tensor any(const Tensor& self) { return self.any(OptionalIntArrayRef()); }
Tensor all(const Tensor& self) { return self.all(OptionalIntArrayRef()); }

}  // namespace tenon::native
