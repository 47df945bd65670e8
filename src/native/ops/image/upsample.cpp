// Resizing images of 1 to 3 dimensions, and its gradient.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/remap.h"
#include "native/engines/separable.h"
#include "native/portable/resample_taps.h"

namespace tenon::native {
namespace {

using kernel::Resampling;

using Scale = std::optional<double>;
using Scales = std::array<Scale, 3>;  // They belong to D, H and W.

enum class Filter { kLinear = 1, kCubic, kLanczos };  // Each value is the filter's radius.

TensorSpec resized_spec(const Tensor& self, int64_t spatial, IntArrayRef output_size) {
  TENON_CHECK(self.dim() == spatial + 2 && product(self.sizes().slice(1)) > 0,
              "expected self to have {} dimensions, none empty but the batch, got shape {}",
              spatial + 2, self.sizes());
  TENON_CHECK(std::ssize(output_size) == spatial &&
                  *std::min_element(output_size.begin(), output_size.end()) > 0,
              "expected an output_size of {} positive sizes, got {}", spatial, output_size);
  Shape shape(self.sizes().slice(0, 2));
  shape.append(output_size);
  return {shape, self.scalar_type(), dense_strides(shape, self.suggest_memory_format())};
}

// Converts the arguments of a `vec` overload to the sizes and the scales that the plain one takes.
struct OutputSize {
  OutputSize(const Tensor& input, int64_t spatial, OptionalIntArrayRef output_size,
             OptionalArrayRef<double> scale_factors) {
    TENON_CHECK(output_size.has_value() != scale_factors.has_value(),
                "expected exactly one of output_size and scale_factors");
    if (output_size) {
      sizes = *output_size;
      return;
    }
    TENON_CHECK(input.dim() == spatial + 2 && std::ssize(*scale_factors) == spatial,
                "expected {} scale_factors and an input of {} dimensions, got {} and shape {}",
                spatial, spatial + 2, scale_factors->size(), input.sizes());
    for (int64_t i = 0; i < spatial; ++i) {
      scales[3 - spatial + i] = (*scale_factors)[i];
      sizes.push_back(
          Scalar(static_cast<double>(input.size(2 + i)) * (*scale_factors)[i]).toLong());
    }
  }

  Shape sizes;
  Scales scales;
};

// Returns the distance in input pixels between two output pixels. As in ATen, a scale that the
// caller gave takes precedence over the ratio of the sizes.
double input_step(int64_t from, int64_t to, bool align_corners, Scale scale) {
  if (align_corners)
    return to > 1 ? static_cast<double>(from - 1) / static_cast<double>(to - 1) : 0;
  TENON_CHECK(!(scale > 0) || (scale >= 0x1p-28 && scale <= 0x1p28),
              "expected a scale from 2^-28 to 2^28, got {}", scale.value_or(0));
  return scale > 0 ? 1 / *scale : static_cast<double>(from) / static_cast<double>(to);
}

constexpr Resampling interpolate_resampling(Filter filter) {
  return filter == Filter::kLinear ? kernel::kByLinear : kernel::kByCubic;
}
constexpr Resampling antialias_resampling(Filter filter) {
  if (filter == Filter::kLanczos) return kernel::kByLanczosLowpass;
  return filter == Filter::kLinear ? kernel::kByLinearLowpass : kernel::kByCubicLowpass;
}

template <int kTaps>
void add_interpolation_taps(int64_t position, float step, bool align_corners, AxisFilter& filter) {
  int64_t sources[kTaps];
  float weights[kTaps];
  kernel::interpolation_taps<kTaps>(position, filter.inputs, step, align_corners, sources, weights);
  for (int i = 0; i < kTaps; ++i) filter.add_tap(sources[i], weights[i]);
}

template <int kRadius>
void add_lowpass_taps(int64_t position, float step, AxisFilter& filter) {
  const kernel::Lowpass<kRadius, float> lowpass(position, filter.inputs, step);
  float total = 0;
  for (int64_t i = lowpass.first; i < lowpass.end; ++i) {
    filter.add_tap(i, lowpass.weight(i));
    total += filter.weights.back();
  }
  for (size_t tap = filter.starts.back(); tap < filter.weights.size(); ++tap)
    filter.weights[tap] = total != 0 ? filter.weights[tap] / total : 0;
}

std::optional<ImageFilter> tabulate_resampling(const Tensor& input, const Tensor& out,
                                               Resampling resampling, bool align_corners,
                                               const Scales& scales) {
  float step = 0;
  bool is_kept = false;
  return tabulate(input, out, input.dim() - 2, [&](int dim, int64_t position, AxisFilter& filter) {
    if (position == 0) {
      is_kept = filter.inputs == out.size(dim - 3) && keeps_equal_sizes(resampling);
      if (!is_kept)
        step = static_cast<float>(
            input_step(filter.inputs, out.size(dim - 3), align_corners, scales[dim]));
    }
    if (is_kept) return filter.add_tap(position);
    switch (resampling) {
      case kernel::kByLinear:
        return add_interpolation_taps<2>(position, step, align_corners, filter);
      case kernel::kByCubic:
        return add_interpolation_taps<4>(position, step, align_corners, filter);
      case kernel::kByLinearLowpass: return add_lowpass_taps<1>(position, step, filter);
      case kernel::kByCubicLowpass: return add_lowpass_taps<2>(position, step, filter);
      case kernel::kByLanczosLowpass: return add_lowpass_taps<3>(position, step, filter);
      default:
        filter.add_tap(kernel::nearest_source(position, resampling, step, filter.inputs - 1));
    }
  });
}

// Resamples floats by rows on the CPU. Returns false, having written nothing, in other cases.
bool try_separable(const Tensor& self, Resampling resampling, bool align_corners,
                   const Scales& scales, const Tensor& out) {
  const auto filter = computes_in_float32(self)
                          ? tabulate_resampling(self, out, resampling, align_corners, scales)
                          : nullopt;
  if (filter) apply_filter(*filter, self, out);
  return filter.has_value();
}

void nearest(const Tensor& self, kernel::Remapping mode, const Scales& scales, const Tensor& out) {
  if (const auto filter =
          tabulate_resampling(self, out, static_cast<Resampling>(mode), false, scales))
    return copy_through_filter(*filter, self, out);
  Each each(self.device(), bits_dtype(self.scalar_type()));
  kernel::Remap work{each.view<5>(self, 2), each.view<5>(out, 2), false, mode, {}, {}};
  for (int dim = 0; dim < 3; ++dim)
    work.scales[dim] = static_cast<float>(
        input_step(work.input.sizes[2 + dim], work.out.sizes[2 + dim], false, scales[dim]));
  remap(each, work, out);
}

bool suits_enlarging_kernel(const Tensor& self, const Tensor& out) {
  const bool has_dense_rows = self.stride(3) == 1 && out.is_contiguous();
  return self.is_cuda() && self.scalar_type() != kDouble && has_dense_rows;
}

void enlarge_bilinear(const Each& each, const kernel::Interpolate& problem) {
  using Kernel = kernel::EnlargeBilinear;
  const auto [n, c, d, h, w] = problem.out.sizes;
  const int columns = w % 2 == 0 && alignment_of(problem.out.data, 8) == 8 ? 2 : 1;
  each.run_on_gpu(
      Kernel{problem.input,
             problem.out,
             problem.align_corners,
             {static_cast<float>(problem.scales[1]), static_cast<float>(problem.scales[2])}},
      {n, ceil_div(c, Kernel::kPlanes), ceil_div(h, Kernel::kRun), w / columns},
      {.columns = columns});
}

void interpolate_floats(const Tensor& self, Filter filter, bool align_corners, const Scales& scales,
                        const Tensor& out) {
  if (try_separable(self, interpolate_resampling(filter), align_corners, scales, out)) return;
  Each each(self);
  kernel::Interpolate work{each.view<5>(self, 2), each.view<5>(out, 2), false, align_corners, {}};
  work.channels_last = is_channels_last(work.out);
  for (int dim = 0; dim < 3; ++dim) {
    const int64_t from = work.input.sizes[2 + dim];
    const int64_t to = work.out.sizes[2 + dim];
    work.scales[dim] = from == to && filter == Filter::kLinear
                           ? 1
                           : input_step(from, to, align_corners, scales[dim]);
  }
  const int spatial = static_cast<int>(self.dim()) - 2;
  const bool bilinear = filter == Filter::kLinear && spatial == 2;
  const bool enlarges = work.scales[1] < 1;
  if (bilinear && enlarges && suits_enlarging_kernel(self, out))
    return enlarge_bilinear(each, work);
  const int width = spatial > 1 ? channel_width({work.input, work.out}) : 1;
  std::array<int64_t, 5> space = site_space(work.out, work.channels_last, width);
  if (width == 1 && !work.channels_last) {
    work.planes = self.is_cuda() && out.numel() > 1 << 22 ? 32 : 4;
    space[1] = ceil_div(space[1], work.planes);
  }
  each.run(work, space, {.width = width, .dims = spatial, .taps = 2 * static_cast<int>(filter)},
           {.cost = int64_t{64} * work.planes});
}

// Resizes the width and then the height of a 2-d image, each by `resample(from, to, dim)` in
// floating point. As in ATen, a uint8 image is rounded after each pass.
void in_two_passes(const Tensor& self, const Tensor& out,
                   FunctionRef<void(const Tensor&, const Tensor&, int)> resample) {
  Tensor image = self.to(self.scalar_type() == kDouble ? kDouble : kFloat);
  for (const int dim : {3, 2}) {
    if (image.size(dim) == out.size(dim)) continue;
    Shape shape(image.sizes());
    shape[dim] = out.size(dim);
    const Tensor next = image.new_empty(shape, out.suggest_memory_format());
    resample(image, next, dim);
    image = self.is_floating_point() ? next : next.add_(0.5).floor_().clamp_(0, 255);
  }
  out.copy_(image);
}

void interpolate(const Tensor& self, Filter filter, bool align_corners, const Scales& scales,
                 const Tensor& out) {
  if (self.is_floating_point()) return interpolate_floats(self, filter, align_corners, scales, out);
  in_two_passes(self, out, [&](const Tensor& from, const Tensor& to, int dim) {
    Scales one;
    one[dim - 1] = scales[dim - 1];
    interpolate_floats(from, filter, align_corners, one, to);
  });
}

kernel::Resizing describe_resizing(const Tensor& input, const Tensor& out, Resampling resampling,
                                   bool align_corners, const Scales& scales) {
  kernel::Resizing resizing{{}, resampling, align_corners, {}, {}, {}};
  for (auto dim = static_cast<int>(5 - input.dim()); dim < 3; ++dim) {
    resizing.sizes[dim] = input.size(dim - 3);
    resizing.readers[dim] = out.size(dim - 3);
    if (!resizing.is_kept(dim))
      resizing.scales[dim] =
          input_step(input.size(dim - 3), out.size(dim - 3), align_corners, scales[dim]);
  }
  return resizing;
}

void antialias(const Tensor& self, Filter filter, bool align_corners, const Scales& scales,
               const Tensor& out) {
  if (!self.is_floating_point())
    return in_two_passes(self, out, [&](const Tensor& from, const Tensor& to, int) {
      antialias(from, filter, align_corners, scales, to);
    });
  const Resampling resampling = antialias_resampling(filter);
  if (try_separable(self, resampling, align_corners, scales, out)) return;
  apply_taps(self, 2,
             kernel::LowpassTaps{describe_resizing(self, out, resampling, align_corners, scales)},
             out);
}

TensorSpec gradient_spec(const Tensor& grad_output, int64_t spatial, IntArrayRef output_size,
                         IntArrayRef input_size) {
  const Tensor input = allocate({input_size, grad_output.scalar_type()}, kMeta);
  check_shape("grad_output", grad_output, resized_spec(input, spatial, output_size).shape);
  return spec_like(input, grad_output.suggest_memory_format());
}

void resample_backward(const Tensor& grad_output, Resampling resampling, bool align_corners,
                       const Scales& scales, const Tensor& out) {
  if (computes_in_float32(out)) {
    if (const auto filter =
            tabulate_resampling(out, grad_output, resampling, align_corners, scales))
      return apply_filter(filter->transposed(), grad_output, out);
  }
  apply_taps(grad_output, out.dim() - 2,
             kernel::ResizingGradientTaps{
                 describe_resizing(out, grad_output, resampling, align_corners, scales)},
             out);
}

}  // namespace

// The operators differ in their filter and in their rank n, which decides how many scales they
// take. SCALES declares those parameters, and UNUSED declares them without names. GATHERED lists
// them as D, H and W, and SPREAD passes them on from an OutputSize.
#define TENON_SCALES_1 Scale w
#define TENON_SCALES_2 Scale h, Scale w
#define TENON_SCALES_3 Scale d, Scale h, Scale w
#define TENON_UNUSED_1 Scale
#define TENON_UNUSED_2 Scale, Scale
#define TENON_UNUSED_3 Scale, Scale, Scale
#define TENON_GATHERED_1 nullopt, nullopt, w
#define TENON_GATHERED_2 nullopt, h, w
#define TENON_GATHERED_3 d, h, w
#define TENON_SPREAD_1 wanted.scales[2]
#define TENON_SPREAD_2 wanted.scales[1], wanted.scales[2]
#define TENON_SPREAD_3 wanted.scales[0], wanted.scales[1], wanted.scales[2]

#define TENON_NEAREST(public_name, name, n, mode)                                              \
  TensorSpec name##_meta(const Tensor& self, IntArrayRef output_size, TENON_UNUSED_##n) {      \
    return resized_spec(self, n, output_size);                                                 \
  }                                                                                            \
  void name##_kernel(const Tensor& self, IntArrayRef, TENON_SCALES_##n, const Tensor& out) {   \
    nearest(self, mode, {TENON_GATHERED_##n}, out);                                            \
  }                                                                                            \
  Tensor name(const Tensor& input, OptionalIntArrayRef output_size,                            \
              OptionalArrayRef<double> scale_factors) {                                        \
    const OutputSize wanted(input, n, output_size, scale_factors);                             \
    return tenon::public_name(input, IntArrayRef(wanted.sizes), TENON_SPREAD_##n);             \
  }                                                                                            \
  TensorSpec name##_backward_meta(const Tensor& grad_output, IntArrayRef output_size,          \
                                  IntArrayRef input_size, TENON_UNUSED_##n) {                  \
    return gradient_spec(grad_output, n, output_size, input_size);                             \
  }                                                                                            \
  void name##_backward_kernel(const Tensor& grad_output, IntArrayRef, IntArrayRef,             \
                              TENON_SCALES_##n, const Tensor& out) {                           \
    resample_backward(grad_output, static_cast<Resampling>(mode), false, {TENON_GATHERED_##n}, \
                      out);                                                                    \
  }

#define TENON_FILTERED(public_name, name, n, method, filter)                                      \
  TensorSpec name##_meta(const Tensor& self, IntArrayRef output_size, bool, TENON_UNUSED_##n) {   \
    return resized_spec(self, n, output_size);                                                    \
  }                                                                                               \
  void name##_kernel(const Tensor& self, IntArrayRef, bool align_corners, TENON_SCALES_##n,       \
                     const Tensor& out) {                                                         \
    method(self, filter, align_corners, {TENON_GATHERED_##n}, out);                               \
  }                                                                                               \
  Tensor name(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,           \
              OptionalArrayRef<double> scale_factors) {                                           \
    const OutputSize wanted(input, n, output_size, scale_factors);                                \
    return tenon::public_name(input, IntArrayRef(wanted.sizes), align_corners, TENON_SPREAD_##n); \
  }                                                                                               \
  TensorSpec name##_backward_meta(const Tensor& grad_output, IntArrayRef output_size,             \
                                  IntArrayRef input_size, bool, TENON_UNUSED_##n) {               \
    return gradient_spec(grad_output, n, output_size, input_size);                                \
  }                                                                                               \
  void name##_backward_kernel(const Tensor& grad_output, IntArrayRef, IntArrayRef,                \
                              bool align_corners, TENON_SCALES_##n, const Tensor& out) {          \
    resample_backward(grad_output, method##_resampling(filter), align_corners,                    \
                      {TENON_GATHERED_##n}, out);                                                 \
  }

TENON_NEAREST(upsample_nearest1d, upsample_nearest1d, 1, kernel::kNearest)
TENON_NEAREST(upsample_nearest2d, upsample_nearest2d, 2, kernel::kNearest)
TENON_NEAREST(upsample_nearest3d, upsample_nearest3d, 3, kernel::kNearest)
TENON_NEAREST(_upsample_nearest_exact1d, upsample_nearest_exact1d, 1, kernel::kNearestExact)
TENON_NEAREST(_upsample_nearest_exact2d, upsample_nearest_exact2d, 2, kernel::kNearestExact)
TENON_NEAREST(_upsample_nearest_exact3d, upsample_nearest_exact3d, 3, kernel::kNearestExact)
TENON_FILTERED(upsample_linear1d, upsample_linear1d, 1, interpolate, Filter::kLinear)
TENON_FILTERED(upsample_bilinear2d, upsample_bilinear2d, 2, interpolate, Filter::kLinear)
TENON_FILTERED(upsample_trilinear3d, upsample_trilinear3d, 3, interpolate, Filter::kLinear)
TENON_FILTERED(upsample_bicubic2d, upsample_bicubic2d, 2, interpolate, Filter::kCubic)
TENON_FILTERED(_upsample_bilinear2d_aa, upsample_bilinear2d_aa, 2, antialias, Filter::kLinear)
TENON_FILTERED(_upsample_bicubic2d_aa, upsample_bicubic2d_aa, 2, antialias, Filter::kCubic)
TENON_FILTERED(_upsample_lanczos2d_aa, upsample_lanczos2d_aa, 2, antialias, Filter::kLanczos)

}  // namespace tenon::native
