// Reductions over consecutive runs of a dimension.
#include "native/portable/segments.h"

#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/assertions.h"
#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"

namespace tenon::native {
namespace {

using kernel::ReduceSegments;

// Returns the variant and the result of an empty segment.
std::pair<ReduceSegments::Variant, double> reduction_named(std::string_view reduce) {
  if (reduce == "sum" || reduce == "mean") return {ReduceSegments::kSum, 0};
  if (reduce == "max" || reduce == "amax") return {ReduceSegments::kLargest, -HUGE_VAL};
  if (reduce == "min" || reduce == "amin") return {ReduceSegments::kSmallest, HUGE_VAL};
  TENON_CHECK(reduce == "prod",
              R"(expected reduce to be "sum", "prod", "mean", "max" or "min", got "{}")", reduce);
  return {ReduceSegments::kProduct, 1};
}

}  // namespace

Tensor segment_reduce(const Tensor& data, std::string_view reduce, const Tensor& lengths,
                      const Tensor& indices, const Tensor& offsets, int64_t axis, bool unsafe,
                      const std::optional<Scalar>& initial) {
  TENON_CHECK(!indices.defined() && (lengths.defined() || offsets.defined()),
              "expected lengths or offsets, and no indices");
  const auto [variant, of_nothing] = reduction_named(reduce);
  const Tensor& given = offsets.defined() ? offsets : lengths;
  const int64_t size = data.size(axis);
  axis = wrap_dim(axis, data.dim());
  check_index_dtype("lengths or offsets", given);
  TENON_CHECK(given.dim() == axis + 1 &&
                  given.sizes().slice(0, axis) == data.sizes().slice(0, axis) &&
                  (!offsets.defined() || offsets.size(-1) > 0),
              "expected lengths or offsets for each run of data {} along axis {}, got shape {}",
              data.sizes(), axis, given.sizes());
  const Tensor bounds =
      offsets.defined() ? offsets.to(kLong) : tenon::constant_pad_nd(lengths.cumsum(-1), {1, 0});
  if (!offsets.defined() && !unsafe) {
    require(lengths.ge(0), "segment_reduce", "expected lengths that are not negative");
    require(bounds.select(-1, -1).eq(size), "segment_reduce",
            "expected lengths that add up to the size of data along axis");
  } else if (!unsafe) {
    require(bounds.ge(0).logical_and_(bounds.le(size)), "segment_reduce",
            "expected offsets within data");
  }
  Shape shape(data.sizes());
  shape[axis] = bounds.size(-1) - 1;
  Tensor out = data.new_empty(shape);
  const auto [outer, segments, inner] = around_dim(out, axis);
  const Tensor dense = data.contiguous().view({outer, size, inner}),
               runs = bounds.reshape({outer, segments + 1});
  const int64_t width = data.is_cpu() ? ReduceSegments::kHostWidth : 1;
  Each each(data);
  each.run(ReduceSegments{each.view<3>(dense), each.view<3>(out.view({outer, segments, inner})),
                          each.view<2>(runs), initial ? initial->toDouble() : of_nothing,
                          reduce == "mean", initial.has_value()},
           {outer, segments, ceil_div(inner, width)}, variant,
           {.cost = width * (size / (segments + 1) + 1)});
  return out;
}

}  // namespace tenon::native
