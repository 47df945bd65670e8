#include "program/runtime/sharing.h"

#include <tenon/functions.h>

#include <numeric>

#include "core/overlap.h"
#include "core/shape.h"

namespace tenon::program {

int64_t bytes_between(const Tensor& from, const Tensor& to) {
  return reinterpret_cast<intptr_t>(to.data_ptr()) - reinterpret_cast<intptr_t>(from.data_ptr());
}

int64_t span_of(IntArrayRef sizes, IntArrayRef strides) {
  if (product(sizes) == 0) return 0;
  int64_t span = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) span += (sizes[dim] - 1) * strides[dim];
  return span;
}

bool share_elements(const Tensor& left, const Tensor& right) {
  const Overlap overlap = overlap_between(left, right);
  if (overlap != Overlap::kPossible) return overlap != Overlap::kNone;
  // Marks the memory of one tensor in a map of both, and looks for a mark under the other.
  const int64_t unit = std::gcd(left.element_size(), right.element_size());
  const int64_t distance = bytes_between(left, right) / unit;
  const int64_t left_start = std::max<int64_t>(-distance, 0), right_start = left_start + distance;
  const auto end_of = [&](const Tensor& tensor, int64_t start) {
    return start + span_of(tensor.sizes(), tensor.strides()) * tensor.element_size() / unit;
  };
  const Tensor marks =
      zeros({std::max(end_of(left, left_start), end_of(right, right_start))}, kBool);
  const auto under = [&](const Tensor& tensor, int64_t start) {
    const int64_t width = tensor.element_size() / unit;
    Shape sizes{width}, strides{1};
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      if (tensor.stride(dim) == 0 || tensor.size(dim) == 1) continue;
      sizes.push_back(tensor.size(dim));
      strides.push_back(tensor.stride(dim) * width);
    }
    return marks.as_strided(sizes, strides, start);
  };
  under(left, left_start).fill_(true);
  return under(right, right_start).any().item<bool>();
}

}  // namespace tenon::program
