#include "native/engines/separable.h"

#include <numeric>

#include "native/dispatch/tensor_spec.h"

namespace tenon::native {
namespace {

// This bounds the tables, which for a row's shuffles take up to 132 bytes a tap.
constexpr int64_t kMostTaps = 1 << 20;
constexpr int64_t kMostCopied = 1 << 22;

using Kernel = void (*)(const FilterWork&);

// Runs a kernel on volumes in `dtype`, with the input in the output's format.
void run_on_volumes(Kernel kernel, const ImageFilter& filter, const Tensor& input,
                    const Tensor& wanted, int64_t* indices, ScalarType dtype) {
  const bool is_planar = wanted.is_contiguous();
  const MemoryFormat format = is_planar ? MemoryFormat::Contiguous : MemoryFormat::ChannelsLast3d;
  // A large image that needs a copy goes in parts, so that the copy stays small.
  const bool needs_copy = input.scalar_type() != dtype || !input.is_contiguous(format);
  const int64_t dim = wanted.size(0) == 1 && is_planar ? 1 : 0, size = wanted.size(dim);
  if (needs_copy && size > 1 && input.numel() + wanted.numel() > kMostCopied) {
    for (const auto& [start, count] :
         {std::pair(int64_t{0}, size / 2), {size / 2, size - size / 2}}) {
      run_on_volumes(kernel, filter, input.narrow(dim, start, count),
                     wanted.narrow(dim, start, count),
                     indices != nullptr ? indices + start * wanted.stride(dim) : nullptr, dtype);
    }
    return;
  }
  TENON_ASSERT(wanted.is_contiguous(format));
  const Tensor source = input.to(dtype).contiguous(format);
  const Tensor result =
      wanted.scalar_type() == dtype
          ? wanted
          : allocate({wanted.sizes(), dtype, dense_strides(wanted.sizes(), format)}, kCPU);
  kernel({.filter = filter,
          .input = source.data_ptr(),
          .out = result.data_ptr(),
          .indices = indices,
          .planes = wanted.size(0) * (is_planar ? wanted.size(1) : 1),
          .channels = is_planar ? 1 : wanted.size(1),
          .itemsize = result.element_size()});
  if (!result.is_same(wanted)) wanted.copy_(result);
}

void run(Kernel kernel, const ImageFilter& filter, const Tensor& input, const Tensor& out,
         const Tensor& indices, ScalarType dtype) {
  impl(input).note_direct_use();
  run_on_volumes(kernel, filter, as_volumes(input, filter.spatial), as_volumes(out, filter.spatial),
                 indices.defined() ? indices.data_ptr<int64_t>() : nullptr, dtype);
}

}  // namespace

Tensor as_volumes(const Tensor& image, int64_t spatial) {
  Tensor volumes = image.dim() == spatial + 1 ? image.unsqueeze(0) : image;
  while (volumes.dim() < 5) volumes = volumes.unsqueeze(2);
  return volumes;
}

AxisFilter AxisFilter::transposed() const {
  AxisFilter result{.inputs = outputs(), .starts = std::vector<int32_t>(inputs + 1)};
  for (size_t tap = 0; tap < sources.size(); ++tap)
    result.starts[sources[tap] + 1] += weights[tap] != 0 ? 1 : 0;
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.sources.resize(result.starts.back());
  result.weights.resize(result.starts.back());
  std::vector<int32_t> next = result.starts;
  for (int32_t output = 0; output < outputs(); ++output) {
    for (int32_t tap = starts[output]; tap < starts[output + 1]; ++tap) {
      if (weights[tap] == 0) continue;
      const int32_t place = next[sources[tap]]++;
      result.sources[place] = output;
      result.weights[place] = divisors.empty() ? weights[tap] : weights[tap] / divisors[output];
    }
  }
  return result;
}

ImageFilter ImageFilter::transposed() const {
  return {spatial, {axes[0].transposed(), axes[1].transposed(), axes[2].transposed()}};
}

std::optional<ImageFilter> tabulate(const Tensor& input, const Tensor& out, int64_t spatial,
                                    AddTaps add_taps) {
  for (const Tensor* image : {&input, &out}) {
    // Positions within a plane, or within a row of all the channels, must fit in 32 bits.
    const int64_t pixels = product(image->sizes().slice(image->dim() - spatial));
    if (!image->is_cpu() || image->numel() == 0 || pixels > INT32_MAX ||
        image->size(-1) * image->size(-spatial - 1) > INT32_MAX)
      return std::nullopt;
  }
  ImageFilter filter{spatial, {}};
  for (int dim = 0; dim < 3; ++dim) {
    AxisFilter& axis = filter.axes[dim];
    const bool exists = dim >= 3 - spatial;
    axis.inputs = exists ? input.size(dim - 3) : 1;
    const int64_t outputs = exists ? out.size(dim - 3) : 1;
    if (std::max(axis.inputs, outputs) > kMostTaps) return std::nullopt;
    for (int64_t position = 0; position < outputs; ++position) {
      if (exists) {
        add_taps(dim, position, axis);
      } else {
        axis.add_tap(0);
      }
      axis.end_output();
      if (axis.starts.back() > kMostTaps) return std::nullopt;
    }
  }
  return filter;
}

void apply_filter(const ImageFilter& filter, const Tensor& input, const Tensor& out) {
  run(sum_taps_cpu, filter, input, out, {}, kFloat);
}

void copy_through_filter(const ImageFilter& filter, const Tensor& input, const Tensor& out) {
  run(copy_taps_cpu, filter, input, out, {}, out.scalar_type());
}

bool try_max_filter(const ImageFilter& filter, const Tensor& input, const Tensor& out,
                    const Tensor& indices) {
  for (const AxisFilter& axis : filter.axes) {
    if (std::ranges::adjacent_find(axis.starts) != axis.starts.end()) return false;
  }
  // A vector of outputs that lie far apart along one row would use a lane of each load.
  const AxisFilter& across = filter.axes[2];
  if (filter.spatial == 1 && across.inputs > 8 * across.outputs()) return false;
  run(max_taps_cpu, filter, input, out, indices, kFloat);
  return true;
}

}  // namespace tenon::native
