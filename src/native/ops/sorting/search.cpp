// Finding values in sorted sequences.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/each.h"
#include "native/portable/order.h"

namespace tenon::native {
namespace {

using Side = std::optional<std::string_view>;

Tensor as_tensor(const Scalar& number, const Tensor& other) {
  return other.new_full({}, number, native::result_type(other, number));
}

}  // namespace

TensorSpec searchsorted_meta(const Tensor& sorted_sequence, const Tensor& self, bool out_int32,
                             bool right, Side side, const Tensor& sorter) {
  const IntArrayRef sizes = sorted_sequence.sizes();
  TENON_CHECK(!side || side == "right" || (side == "left" && !right),
              R"(expected side to be "right", or "left" without right, got "{}")", *side);
  TENON_CHECK(!sizes.empty(), "expected a sorted_sequence with dimensions, got a scalar");
  const size_t leading = sizes.size() - 1;
  const bool has_same_rows = self.sizes().size() == sizes.size() &&
                             self.sizes().slice(0, leading) == sizes.slice(0, leading);
  TENON_CHECK(
      sizes.size() == 1 || has_same_rows,
      "expected self to match sorted_sequence of shape {} but for the last size, got shape {}",
      sizes, self.sizes());
  TENON_CHECK(!out_int32 || sizes.back() < INT32_MAX,
              "expected fewer than 2^31 values in a row for out_int32, got {}", sizes.back());
  if (sorter.defined()) {
    check_dtype("sorter", sorter, dtype_set(kLong));
    TENON_CHECK(sorter.sizes() == sizes, "expected a sorter of shape {}, got {}", sizes,
                sorter.sizes());
  }
  return {self.sizes(), out_int32 ? kInt : kLong};
}

void searchsorted_kernel(const Tensor& sorted_sequence, const Tensor& self, bool, bool right,
                         Side side, const Tensor& sorter, const Tensor& out) {
  const ScalarType dtype = native::result_type(sorted_sequence, self);
  const auto [rows, length, one] = around_dim(sorted_sequence, -1);
  const Tensor sorted = (sorter.defined() ? sorted_sequence.gather(-1, sorter) : sorted_sequence)
                            .to(dtype)
                            .reshape({rows, length})
                            .contiguous();
  const Tensor needles = self.to(dtype).reshape({rows, -1});
  Each each(needles);
  const auto variant =
      out.scalar_type() == kInt ? kernel::Search::kInt32Results : kernel::Search::kInt64Results;
  each.run(kernel::Search{each.view<2>(sorted), each.view<2>(needles),
                          each.view<2>(out.view(needles.sizes())), right || side == "right"},
           {rows, ceil_div(needles.size(1), kernel::Search::kBatch)}, variant, {.cost = 256});
}

Tensor searchsorted(const Tensor& sorted_sequence, const Scalar& self, bool out_int32, bool right,
                    Side side, const Tensor& sorter) {
  return tenon::searchsorted(sorted_sequence, as_tensor(self, sorted_sequence), out_int32, right,
                             side, sorter);
}

Tensor bucketize(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right) {
  TENON_CHECK(boundaries.dim() == 1, "expected 1-d boundaries, got shape {}", boundaries.sizes());
  return tenon::searchsorted(boundaries, self, out_int32, right);
}

Tensor bucketize(const Scalar& self, const Tensor& boundaries, bool out_int32, bool right) {
  return native::bucketize(as_tensor(self, boundaries), boundaries, out_int32, right);
}

Tensor isin(const Tensor& elements, const Tensor& test_elements, bool, bool invert) {
  if (test_elements.numel() == 0) return elements.new_full(elements.sizes(), invert, kBool);
  const Tensor sorted = test_elements.to(elements.device()).reshape(-1).msort();
  // NaN sorts last but compares with nothing, so the search takes it for the largest number.
  const Tensor searchable =
      sorted.is_floating_point() ? sorted.masked_fill(sorted.isnan(), HUGE_VAL) : sorted;
  const ScalarType dtype = native::result_type(elements, test_elements);
  const Tensor needles = elements.to(dtype);
  const Tensor nearest = sorted.to(dtype).take(
      tenon::searchsorted(searchable.to(dtype), needles).clamp_max_(sorted.numel() - 1));
  return invert ? nearest != needles : nearest == needles;
}

Tensor isin(const Tensor& elements, const Scalar& test_element, bool, bool invert) {
  return (invert ? elements != test_element : elements == test_element).contiguous();
}

Tensor isin(const Scalar& element, const Tensor& test_elements, bool, bool invert) {
  const Tensor found = (test_elements == element).any();
  return invert ? found.logical_not() : found;
}

}  // namespace tenon::native
