// Sorting, and choosing elements by their rank.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/engines/each.h"
#include "native/engines/sort.h"
#include "native/portable/order.h"

namespace tenon::native {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

// Sorts along `dim`, and keeps as many of the first elements as the results hold. `values` may be
// undefined. portable/order.h describes the items that are sorted. On the CPU, `ranks` may name the
// one element to keep of each row.
void sort_into(const Tensor& self, int64_t dim, bool descending, const Tensor& values,
               const Tensor& indices, const Tensor& ranks = {}) {
  const auto [outer, length, inner] = around_dim(self, dim);
  const std::array<int64_t, 3> kept = around_dim(indices, dim);
  const int words = self.itemsize() == 8 || length > UINT32_MAX ? 2 : 1;
  const Tensor input = self.reshape({outer, length, inner});
  const Tensor items = indices.new_empty({outer * inner, length, words});
  Each each(self);
  const Shape by_row{outer, inner, length * words};
  each.run(kernel::MakeItems{each.view<3>(input), each.view<3>(items.view(by_row)), descending},
           {outer, inner, length}, {.words = words});
  if (ranks.defined()) select_items_cpu(items, ranks.contiguous());
  const Tensor sorted =
      ranks.defined() ? items : (self.is_cpu() ? sort_items_cpu : sort_items_cuda)(items, kept[1]);

  const Tensor dense_values = contiguous_target(values);
  const Tensor dense_indices = contiguous_target(indices);
  each.set_dtype(bits_dtype(self.scalar_type()));
  each.run(kernel::ReadItems{each.view<3>(input), each.view<3>(sorted.view(by_row)),
                             each.view<3>(values.defined() ? dense_values.view(kept) : values),
                             each.view<3>(dense_indices.view(kept))},
           kept, {.words = words});
  if (values.defined()) values.copy_(dense_values);
  indices.copy_(dense_indices);
}

int64_t length_of(const Tensor& self, int64_t dim) { return around_dim(self, dim)[1]; }

Pair finish(const Tensor& values, const Tensor& indices, int64_t dim, bool keepdim) {
  const auto shaped = [&](const Tensor& result) {
    return (keepdim ? result : result.squeeze(dim)).clone(MemoryFormat::Contiguous);
  };
  return {shaped(values), shaped(indices)};
}

// `ranks` has the shape of self, with the size 1 at `dim`.
Pair select_on_cpu(const Tensor& self, int64_t dim, const Tensor& ranks, bool keepdim) {
  const Tensor values = self.new_empty(ranks.sizes()), indices = ranks.new_empty(ranks.sizes());
  if (ranks.numel() > 0) sort_into(self, dim, /*descending=*/false, values, indices, ranks);
  return finish(values, indices, dim, keepdim);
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
  if (self.is_cpu()) return select_on_cpu(self, dim, rank, keepdim);
  const auto [values, indices] = self.sort(dim);
  return finish(values.gather(dim, rank), indices.gather(dim, rank), dim, keepdim);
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
  if (self.is_cpu()) {
    Shape shape(self.sizes());
    if (self.dim() > 0) shape[wrap_dim(dim, self.dim())] = 1;
    return select_on_cpu(self, dim, self.new_full(shape, k - 1, kLong), keepdim);
  }
  const auto [values, indices] = with_a_dim(self).topk(k, dim, /*largest=*/false);
  return finish(values.narrow(dim, k - 1, 1), indices.narrow(dim, k - 1, 1), dim,
                keepdim && self.dim() > 0);
}

Pair median(const Tensor& self, int64_t dim, bool keepdim) {
  return median_along(self, dim, keepdim, /*skip_nan=*/false);
}
Pair nanmedian(const Tensor& self, int64_t dim, bool keepdim) {
  return median_along(self, dim, keepdim, /*skip_nan=*/true);
}
Tensor median(const Tensor& self) { return median_of_all(self, /*skip_nan=*/false); }
Tensor nanmedian(const Tensor& self) { return median_of_all(self, /*skip_nan=*/true); }

}  // namespace tenon::native
