// Sorting, and choosing elements by their rank.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/engines/sort.h"

namespace tenon::native {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

void sort_into(const Tensor& self, int64_t dim, bool descending, const Tensor& values,
               const Tensor& indices) {
  sort_along({.input = self, .descending = descending, .values = values, .indices = indices}, dim);
}

int64_t length_of(const Tensor& self, int64_t dim) { return around_dim(self, dim)[1]; }

// `ranks` has the shape of self, with the size 1 at `dim`.
Pair select_by_rank(const Tensor& self, int64_t dim, const Tensor& ranks, bool keepdim) {
  const Shape shape((keepdim ? ranks : ranks.squeeze(dim)).sizes());
  const Tensor values = self.new_empty(shape), indices = ranks.new_empty(shape);
  if (ranks.numel() > 0)
    sort_along({.input = self,
                .values = values.view(ranks.sizes()),
                .indices = indices.view(ranks.sizes()),
                .ranks = ranks},
               dim);
  return {values, indices};
}

// Returns the lower median and its index. Unless `skip_nan` is set, a row with a NaN gives its
// first NaN, which sorts directly after the numbers.
Pair median_along(const Tensor& self, int64_t dim, bool keepdim, bool skip_nan) {
  const int64_t length = length_of(self, dim);
  TENON_CHECK(length > 0, "expected elements along dim {} of self, got shape {}", dim,
              self.sizes());
  const Tensor numbers = self.eq(self).sum(dim, /*keepdim=*/true);
  const Tensor rank = skip_nan ? (numbers - 1).div_(2, "trunc")
                               : tenon::where(numbers < length, numbers, (length - 1) / 2);
  return select_by_rank(self, dim, rank, keepdim);
}

Tensor median_of_all(const Tensor& self, bool skip_nan) {
  if (self.numel() == 0) return self.new_full({}, self.is_floating_point() ? NAN : 0);
  return std::get<0>(median_along(self.reshape(-1), 0, /*keepdim=*/false, skip_nan));
}

}  // namespace

std::array<TensorSpec, 2> sort_meta(const Tensor& self, int64_t dim, bool) {
  wrap_dim(dim, self.dim());
  const TensorSpec values = spec_like(self, MemoryFormat::Preserve);
  return {values, TensorSpec{values.shape, kLong, values.strides}};
}

std::array<TensorSpec, 2> sort_meta(const Tensor& self, std::optional<bool>, int64_t dim,
                                    bool descending) {
  return sort_meta(self, dim, descending);
}

void sort_kernel(const Tensor& self, int64_t dim, bool descending, const Tensor& values,
                 const Tensor& indices) {
  sort_into(self, dim, descending, values, indices);
}

void sort_kernel(const Tensor& self, std::optional<bool>, int64_t dim, bool descending,
                 const Tensor& values, const Tensor& indices) {
  sort_into(self, dim, descending, values, indices);
}

TensorSpec argsort_meta(const Tensor& self, int64_t dim, bool descending) {
  return sort_meta(self, dim, descending)[1];
}

TensorSpec argsort_meta(const Tensor& self, bool, int64_t dim, bool descending) {
  return argsort_meta(self, dim, descending);
}

void argsort_kernel(const Tensor& self, int64_t dim, bool descending, const Tensor& out) {
  sort_into(self, dim, descending, {}, out);
}

void argsort_kernel(const Tensor& self, bool, int64_t dim, bool descending, const Tensor& out) {
  sort_into(self, dim, descending, {}, out);
}

Tensor msort(const Tensor& self) { return std::get<0>(self.sort(0)); }

std::array<TensorSpec, 2> topk_meta(const Tensor& self, int64_t k, int64_t dim, bool, bool) {
  TENON_CHECK(k >= 0 && k <= length_of(self, dim), "expected k in [0, {}], got {}",
              length_of(self, dim), k);
  TensorSpec values = spec_like(self);
  if (self.dim() > 0) values.shape[wrap_dim(dim, self.dim())] = k;
  return {values, TensorSpec{values.shape, kLong}};
}

void topk_kernel(const Tensor& self, int64_t, int64_t dim, bool largest, bool, const Tensor& values,
                 const Tensor& indices) {
  sort_into(self, dim, largest, values, indices);
}

Pair kthvalue(const Tensor& self, int64_t k, int64_t dim, bool keepdim) {
  TENON_CHECK(k >= 1 && k <= length_of(self, dim), "expected k in [1, {}], got {}",
              length_of(self, dim), k);
  Shape shape(self.sizes());
  if (self.dim() > 0) shape[wrap_dim(dim, self.dim())] = 1;
  return select_by_rank(self, dim, self.new_full(shape, k - 1, kLong), keepdim);
}

Pair median(const Tensor& self, int64_t dim, bool keepdim) {
  return median_along(self, dim, keepdim, /*skip_nan=*/false);
}
Pair nanmedian(const Tensor& self, int64_t dim, bool keepdim) {
  return median_along(self, dim, keepdim, /*skip_nan=*/true);
}
Tensor median(const Tensor& self) { return median_of_all(self, /*skip_nan=*/false); }
Tensor nanmedian(const Tensor& self) { return median_of_all(self, /*skip_nan=*/true); }

// In sorted order, the mode is the first of the longest runs. The index is that of its last
// element.
Pair mode(const Tensor& self, int64_t dim, bool keepdim) {
  const int64_t length = length_of(self, dim);
  TENON_CHECK(length > 0, "expected elements along dim {} of self, got shape {}", dim,
              self.sizes());
  if (self.dim() == 0) return {self.clone(), self.new_zeros({}, kLong)};
  const auto [values, order] = self.movedim(dim, -1).contiguous().sort();
  const Tensor places = tenon::arange(length, order.options()), starts = tenon::zeros_like(order);
  tenon::mul_out(starts.slice(-1, 1), values.slice(-1, 1).ne(values.slice(-1, 0, -1)),
                 places.slice(0, 1));
  const Tensor end = places.sub(std::get<0>(starts.cummax(-1))).argmax(-1, /*keepdim=*/true);
  const auto chosen = [&](const Tensor& sorted) {
    const Tensor kept = sorted.gather(-1, end);
    return keepdim ? kept.movedim(-1, dim) : kept.squeeze(-1);
  };
  return {chosen(values), chosen(order)};
}

}  // namespace tenon::native
