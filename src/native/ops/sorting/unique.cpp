// Distinct elements and slices, and counting them. The results' sizes come from the elements, so
// these wait for a GPU.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"

namespace tenon::native {
namespace {

using Triple = std::tuple<Tensor, Tensor, Tensor>;

// This stands for a result that was not asked for.
Tensor none(const Tensor& self) { return self.new_empty(0, kLong); }

// Returns whether each element of a vector, or each row of a matrix, differs from the one before.
Tensor run_starts(const Tensor& rows) {
  Tensor starts = rows.new_empty(rows.size(0), kBool);
  starts.slice(0, 0, 1).fill_(true);
  if (rows.dim() == 1) {
    tenon::ne_out(starts.slice(0, 1), rows.slice(0, 1), rows.slice(0, 0, -1));
  } else {
    tenon::any_out(starts.slice(0, 1), rows.slice(0, 1) != rows.slice(0, 0, -1), 1);
  }
  return starts;
}

// Returns the run of each element, at its place from before it was sorted into `order`, if it was.
// It clears the first of the starts, so that the runs count from 0.
Tensor run_of_each(const Tensor& starts, const Tensor& order) {
  starts.slice(0, 0, 1).fill_(false);
  const Tensor runs = starts.cumsum(0);
  return order.defined() ? tenon::empty_like(order).scatter_(0, order, runs) : runs;
}

Tensor run_lengths(const Tensor& firsts, int64_t count) {
  Tensor lengths = tenon::empty_like(firsts);
  tenon::sub_out(lengths.slice(0, 0, -1), firsts.slice(0, 1), firsts.slice(0, 0, -1));
  tenon::sub_out(lengths.slice(0, -1), wrapped_scalar_tensor(count), firsts.slice(0, -1));
  return lengths;
}

// Finds the runs of equal slices along `dim`, after sorting the slices if `sorts` is set. Returns
// one slice of each run, the run of each slice, and the lengths.
Triple group(const Tensor& self, int64_t dim, bool sorts, bool return_inverse, bool return_counts) {
  const int64_t count = self.size(dim);
  if (count == 0) return {self.clone(), none(self), none(self)};
  TENON_CHECK(self.numel() > 0, "expected no empty dimension but dim {}, got shape {}", dim,
              self.sizes());
  const Tensor slices = self.movedim(dim, 0);
  const Tensor rows = slices.reshape({count, -1});
  Tensor order;
  // A stable sort by each column, from the last to the first, orders the rows lexicographically.
  for (int64_t column = rows.size(1); sorts && column-- > 0;) {
    const Tensor keys = rows.select(1, column);
    order = order.defined() ? order.take(keys.index_select(0, order).argsort()) : keys.argsort();
  }
  const Tensor starts = run_starts(sorts ? rows.index_select(0, order) : rows);
  const Tensor firsts = starts.nonzero().squeeze(1);
  return {slices.index_select(0, sorts ? order.take(firsts) : firsts).movedim(0, dim),
          return_inverse ? run_of_each(starts, order) : none(self),
          return_counts ? run_lengths(firsts, count) : none(self)};
}

// As in ATen, the CPU gives all three results whatever was asked for.
Triple group_slices(const Tensor& self, int64_t dim, bool sorts, bool return_inverse,
                    bool return_counts) {
  return group(self, dim, sorts, return_inverse || self.is_cpu(), return_counts || self.is_cpu());
}

Triple group_elements(const Tensor& self, bool sorts, bool return_inverse, bool return_counts) {
  Tensor values = self.reshape(-1), order;
  if (sorts) std::tie(values, order) = values.sort();
  const Tensor starts = run_starts(values);
  // The positions of the runs take a wait for a GPU, and so does a selection, so only one is made.
  const Tensor firsts = return_counts ? starts.nonzero().squeeze(1) : Tensor();
  return {return_counts ? values.take(firsts) : values.masked_select(starts),
          return_inverse ? run_of_each(starts, order).view(self.sizes()) : none(self),
          return_counts ? run_lengths(firsts, values.numel()) : none(self)};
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
