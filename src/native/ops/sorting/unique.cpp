// Distinct elements and slices, and counting them. The results' sizes come from the elements, so
// these wait for a GPU.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"

namespace tenon::native {
namespace {

using Triple = std::tuple<Tensor, Tensor, Tensor>;

// Finds the runs of equal slices along `dim`, after sorting the slices if `sorts` is set. Returns
// one slice of each run, the run of each slice, and the lengths. Results that were not asked for
// are empty.
Triple group(const Tensor& self, int64_t dim, bool sorts, bool return_inverse, bool return_counts) {
  const int64_t count = self.size(dim);
  const TensorOptions indices = self.options().dtype(kLong);
  const Tensor none = tenon::empty(0, indices);
  if (count == 0) return {self.clone(), none, none.clone()};
  TENON_CHECK(self.numel() > 0, "expected no empty dimension but dim {}, got shape {}", dim,
              self.sizes());
  const Tensor slices = self.movedim(dim, 0);
  Tensor rows = slices.reshape({count, -1});
  Tensor order = tenon::arange(count, indices);
  if (sorts) {
    // A stable sort by each column, from the last to the first, orders the rows lexicographically.
    for (int64_t column = rows.size(1); column-- > 0;)
      order = order.take(rows.select(1, column).take(order).argsort());
    rows = rows.index_select(0, order);
  }
  const Tensor starts = tenon::ones(count, indices.dtype(kBool));
  tenon::any_out(starts.slice(0, 1), rows.slice(0, 1) != rows.slice(0, 0, -1), 1);
  const Tensor firsts = starts.nonzero().squeeze(1);
  return {
      slices.index_select(0, order.take(firsts)).movedim(0, dim),
      return_inverse ? tenon::empty_like(order).scatter_(0, order, starts.cumsum(0).sub_(1)) : none,
      return_counts ? firsts.diff(1, 0, nullopt, firsts.new_full(1, count)) : none.clone()};
}

// As in ATen, the CPU gives all three results whatever was asked for.
Triple group_slices(const Tensor& self, int64_t dim, bool sorts, bool return_inverse,
                    bool return_counts) {
  return group(self, dim, sorts, return_inverse || self.is_cpu(), return_counts || self.is_cpu());
}

Triple group_elements(const Tensor& self, bool sorts, bool return_inverse, bool return_counts) {
  const auto [values, inverse, counts] =
      group(self.reshape(-1), 0, sorts, return_inverse, return_counts);
  return {values, return_inverse ? inverse.view(self.sizes()) : inverse, counts};
}

}  // namespace

Triple unique2(const Tensor& self, bool, bool return_inverse, bool return_counts) {
  return group_elements(self, /*sorts=*/true, return_inverse, return_counts);
}

std::tuple<Tensor, Tensor> unique(const Tensor& self, bool sorted, bool return_inverse) {
  const auto [values, inverse, counts] =
      unique2(self, sorted, return_inverse, /*return_counts=*/false);
  return {values, inverse};
}

Triple unique_dim(const Tensor& self, int64_t dim, bool, bool return_inverse, bool return_counts) {
  return group_slices(self, dim, /*sorts=*/true, return_inverse, return_counts);
}

Triple unique_dim_consecutive(const Tensor& self, int64_t dim, bool return_inverse,
                              bool return_counts) {
  return group_slices(self, dim, /*sorts=*/false, return_inverse, return_counts);
}

Triple unique_consecutive(const Tensor& self, bool return_inverse, bool return_counts,
                          std::optional<int64_t> dim) {
  const bool by_elements = !dim || (self.is_cpu() && *dim == 0 && self.dim() == 1);
  if (!by_elements) return group_slices(self, *dim, /*sorts=*/false, return_inverse, return_counts);
  return group_elements(self, /*sorts=*/false, return_inverse, return_counts);
}

}  // namespace tenon::native
