#include "native/engines/reduction.h"

#include "cuda/runtime.h"
#include "native/portable/reducers.h"

namespace tenon::native {
namespace {

struct Axis {
  int64_t size, stride, output_stride;
};
using Axes = SmallVector<Axis, 6>;

// Sorts by stride, unless places must count in the logical order, and merges what is even.
Axes coalesced(Axes axes, bool keep_order) {
  if (!keep_order) {
    std::sort(axes.begin(), axes.end(), [](Axis a, Axis b) { return a.stride < b.stride; });
  }
  Axes merged;
  for (const Axis& axis : axes) {
    if (!merged.empty() && axis.stride == merged.back().stride * merged.back().size &&
        axis.output_stride == merged.back().output_stride * merged.back().size) {
      merged.back().size *= axis.size;
    } else {
      merged.push_back(axis);
    }
  }
  merged.resize(std::max<size_t>(merged.size(), 2), {1, 0, 0});
  return merged;
}

// Returns false if the tensor needs more than two kept or two reduced dimensions.
bool describe(const Tensor& input, uint64_t mask, bool keep_order, kernel::Reduction& reduction) {
  const TensorImpl& fields = impl(input);
  Axes kept;
  Axes reduced;
  int64_t output_stride = 1;
  for (int64_t dim = input.dim(); dim-- > 0;) {
    const int64_t size = fields.sizes[dim];
    const int64_t stride = fields.numel == 0 ? 0 : fields.strides[dim];
    if (size == 1) continue;
    if (has_dim(mask, dim)) {
      reduced.push_back({size, stride, 0});
    } else {
      kept.push_back({size, stride, std::exchange(output_stride, output_stride * size)});
    }
  }
  kept = coalesced(kept, /*keep_order=*/fields.numel == 0);
  reduced = coalesced(reduced, keep_order);
  for (int i = 0; i < 2; ++i) {
    reduction.kept[i] = kernel::Divider::by(kept[i].size);
    reduction.kept_strides[i] = kept[i].stride;
    reduction.output_strides[i] = kept[i].output_stride;
    reduction.reduced[i] = kernel::Divider::by(reduced[i].size);
    reduction.reduced_strides[i] = reduced[i].stride;
  }
  return kept.size() == 2 && reduced.size() == 2;
}

// Returns a copy with the same sizes, and the reduced dimensions together and fastest.
Tensor regrouped(const Tensor& tensor, uint64_t mask) {
  if (!tensor.defined()) return {};
  Shape order;
  for (const bool reduced : {true, false}) {
    for (int64_t dim = tensor.dim(); dim-- > 0;) {
      if (has_dim(mask, dim) == reduced) order.push_back(dim);
    }
  }
  const TensorSpec spec{tensor.sizes(), tensor.scalar_type(), dense_strides(tensor.sizes(), order)};
  return allocate(spec, tensor.device()).copy_(tensor);
}

}  // namespace

void reduce(Reducer reducer, const Tensor& input, uint64_t mask, const Tensor& first,
            const Tensor& second, const ReduceOptions& options) {
  if (input.is_meta() || (first.defined() ? first : second).numel() == 0) return;
  if (reducer == Reducer::kBounds && input.is_cpu()) {  // It has vector code for each of the two.
    reduce(Reducer::kMin, input, mask, first);
    return reduce(Reducer::kMax, input, mask, second);
  }
  kernel::Reduction reduction{};
  const bool indexed = reducer == Reducer::kArgMax || reducer == Reducer::kArgMin;
  const Tensor& partner = options.partner;
  if (!describe(input, mask, indexed, reduction) ||
      (partner.defined() && !has_strides(partner, input.strides()))) {
    return reduce(reducer, regrouped(input, mask), mask, first, second,
                  {options.parameter, regrouped(partner, mask), options.centers});
  }
  const DeviceGuard guard(input.device());
  reduction.input = device_address(input);
  reduction.partner = device_address(partner);
  reduction.centers = device_address(options.centers);
  reduction.parameter = options.parameter;
  for (int i = 0; i < 2; ++i) {
    const Tensor& output = i == 0 ? first : second;
    reduction.outputs[i] = device_address(output);
    if (output.defined())
      reduction.output_dtypes[i] = kernel::to_kernel_dtype(output.scalar_type());
  }
  (input.is_cpu() ? reduce_cpu : reduce_cuda)(reducer, input.scalar_type(), reduction);
}

uint64_t reduction_mask(OptionalIntArrayRef dims, int64_t rank) {
  return dims && !dims->empty() ? dim_mask(*dims, rank) : ~uint64_t{0};
}

Shape reduced_shape(IntArrayRef sizes, uint64_t mask, bool keepdim) {
  Shape shape;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const bool reduced = has_dim(mask, static_cast<int64_t>(dim));
    if (!reduced || keepdim) shape.push_back(reduced ? 1 : sizes[dim]);
  }
  return shape;
}

int64_t reduced_length(IntArrayRef sizes, uint64_t mask) {
  return product(reduced_shape(sizes, ~mask, /*keepdim=*/false));
}

}  // namespace tenon::native
