// Max, average, adaptive and fractional pooling.
#include "native/ops/image/pooling.h"

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/reduction.h"

namespace tenon::native {

Pooling::Pooling(const Tensor& self, int64_t spatial)
    : self_(self), spatial_(spatial), shape_(self.sizes()) {
  TENON_CHECK(self.dim() == spatial + 1 || self.dim() == spatial + 2,
              "expected self to have {} or {} dimensions, got shape {}", spatial + 1, spatial + 2,
              shape_);
  TENON_CHECK(product(self.sizes().slice(self.dim() - spatial)) > 0,
              "expected self to have no empty spatial size, got shape {}", shape_);
}

Pooling::Pooling(const Tensor& self, int64_t spatial, IntArrayRef kernel_size, IntArrayRef stride,
                 IntArrayRef padding, IntArrayRef dilation, bool ceil_mode)
    : Pooling(self, spatial) {
  TENON_CHECK(self.size(-spatial - 1) > 0, "expected self to have channels, got shape {}", shape_);
  const Shape sizes = per_dimension(kernel_size, spatial, "kernel_size", 1);
  const Shape steps = stride.empty() ? sizes : per_dimension(stride, spatial, "stride", 1);
  const Shape pads = per_dimension(padding, spatial, "padding", 0);
  const Shape dilations = per_dimension(dilation, spatial, "dilation", 1);
  for (int64_t i = 0; i < spatial; ++i) {
    TENON_CHECK(pads[i] <= sizes[i] / 2, "expected padding of at most half kernel_size {}, got {}",
                sizes, pads);
    int64_t& size = shape_[self.dim() - spatial + i];
    const int64_t room =
        size + 2 * pads[i] - dilations[i] * (sizes[i] - 1) - 1 + (ceil_mode ? steps[i] - 1 : 0);
    TENON_CHECK(
        room >= 0,
        "expected self, with padding {}, to cover kernel_size {} with dilation {}, got shape {}",
        pads, sizes, dilations, self.sizes());
    // A last window that would start in the padding after the end is dropped.
    size = std::min(room / steps[i], (size + pads[i] - 1) / steps[i]) + 1;
    const int64_t dim = 3 - spatial + i;
    pool_.window.size[dim] = static_cast<int>(sizes[i]);
    pool_.window.stride[dim] = static_cast<int>(steps[i]);
    pool_.window.padding[dim] = static_cast<int>(pads[i]);
    pool_.window.dilation[dim] = static_cast<int>(dilations[i]);
  }
}

Pooling::Pooling(const Tensor& self, int64_t spatial, IntArrayRef output_size)
    : Pooling(self, spatial) {
  const Shape sizes = per_dimension(output_size, spatial, "output_size", 0);
  std::copy(sizes.begin(), sizes.end(), shape_.end() - spatial);
  pool_.adaptive = true;
}

Pooling& Pooling::averaging(bool count_padding, std::optional<int64_t> divisor) {
  TENON_CHECK(divisor != 0, "expected a divisor_override other than 0");
  pool_.count_padding = count_padding;
  pool_.divisor = divisor.value_or(0);
  return *this;
}

TensorSpec Pooling::spec() const {
  const bool batched = self_.dim() == spatial_ + 2;
  return {
      shape_, self_.scalar_type(),
      dense_strides(shape_, batched ? self_.suggest_memory_format() : MemoryFormat::Contiguous)};
}

std::array<TensorSpec, 2> Pooling::spec_with_indices() const {
  std::array<TensorSpec, 2> specs{spec(), spec()};
  specs[1].dtype = kLong;
  return specs;
}

kernel::Pool Pooling::describe(Each& each, const Tensor& input, const Tensor& out,
                               const Tensor& indices) const {
  kernel::Pool pool = pool_;
  pool.input = each.image(input, spatial_);
  pool.out = each.image(out, spatial_);
  pool.indices = each.image(indices, spatial_);
  pool.channels_last = is_channels_last(pool.input);
  for (int dim = 0; dim < 3; ++dim)
    each.cover(int64_t{pool.window.size[dim]} * pool.window.dilation[dim] * 2);
  return pool;
}

template <class Kernel>
void Pooling::run(const Tensor& out, const Tensor& indices) const {
  Each each(out);
  Kernel work{};
  static_cast<kernel::Pool&>(work) = describe(each, self_, out, indices);
  const int64_t columns =
      work.adaptive ? work.input.sizes[4] / work.out.sizes[4] : work.window.size[2];
  if (out.is_cuda() && out.is_floating_point() && work.input.strides[4] == 1 &&
      columns >= each.lanes()) {
    const auto [n, c, d, h, w] = work.out.sizes;
    const bool averages = std::is_same_v<Kernel, kernel::AveragePool>;
    return each.run_on_gpu(kernel::WidePool{work}, {n, c, d, h, w, each.lanes()},
                           averages ? kernel::WidePool::kAverage : kernel::WidePool::kMaximum);
  }
  const int width = channel_width({work.input, work.out, work.indices});
  const int64_t taps = std::max<int64_t>(work.window.taps(), self_.numel() / out.numel());
  each.run(work, site_space(work.out, work.channels_last, width), {.width = width},
           {.cost = 4 * taps});
}

void Pooling::max_into(const Tensor& out, const Tensor& indices) const {
  const std::optional<ImageFilter> filter = tabulated(out, /*averages=*/false);
  if (filter && try_max_filter(*filter, self_, out, indices)) return;
  if (indices.defined()) return run<kernel::IndexedMaxPool>(out, indices);
  const kernel::Window& window = pool_.window;
  const bool dilated = window.dilation[1] != 1 || window.dilation[2] != 1;
  // On a GPU, a small window has a kernel that is compiled for its size.
  const bool small =
      !pool_.adaptive && !dilated && spatial_ <= 2 && std::max(window.size[1], window.size[2]) <= 4;
  if (!small || !out.is_cuda() || !out.is_floating_point()) return run<kernel::MaxPool>(out, {});
  Each each(out);
  const kernel::SmallMaxPool work{describe(each, self_, out, {})};
  const int width =
      std::min<int>(channel_width({work.input, work.out}), 16 / static_cast<int>(out.itemsize()));
  each.run_on_gpu(
      work, site_space(work.out, work.channels_last, width),
      {.width = width, .window_rows = window.size[1], .window_columns = window.size[2]});
}

std::optional<ImageFilter> Pooling::tabulated(const Tensor& out, bool averages) const {
  if (!out.is_cpu() || !computes_in_float32(out)) return nullopt;
  Each each(out);
  const kernel::Pool pool = describe(each, self_, out, {});
  return tabulate(self_, out, spatial_, [&](int dim, int64_t position, AxisFilter& filter) {
    const kernel::Pool::Span span = pool.span(dim, position);
    for (int64_t source = span.first; source < span.end; source += span.step)
      filter.add_tap(source);
    if (averages) filter.divisors.push_back(static_cast<float>(pool.divisor_along(dim, span)));
  });
}

void Pooling::average_into(const Tensor& out) const {
  const int64_t first = self_.dim() - spatial_;
  if (!pool_.adaptive || product(out.sizes().slice(first)) > 1) {
    if (const auto filter = tabulated(out, /*averages=*/true))
      return apply_filter(*filter, self_, out);
    return run<kernel::AveragePool>(out, {});
  }
  // One window for the whole image is a mean, which many threads can share.
  const auto count = static_cast<double>(product(self_.sizes().slice(first)));
  reduce(Reducer::kSum, self_, ~uint64_t{0} << first, out, {}, {.parameter = count});
}

namespace {

std::array<TensorSpec, 2> fractional_specs(const Tensor& self, int64_t spatial,
                                           IntArrayRef kernel_size, IntArrayRef output_size,
                                           const Tensor& random_samples) {
  std::array<TensorSpec, 2> specs = Pooling(self, spatial, output_size).spec_with_indices();
  const Shape sizes = per_dimension(kernel_size, spatial, "kernel_size", 1);
  for (int64_t i = 0; i < spatial; ++i) {
    const int64_t dim = self.dim() - spatial + i;
    TENON_CHECK(specs[0].shape[dim] + sizes[i] - 1 <= self.size(dim),
                "expected output_size and kernel_size {} to fit shape {}, got {}", sizes,
                self.sizes(), output_size);
  }
  const Shape samples{self.dim() == spatial + 2 ? self.size(0) : 1, self.size(-spatial - 1),
                      spatial};
  check_same_dtype("random_samples", random_samples, "self", self);
  TENON_CHECK(random_samples.dim() == 3 && random_samples.size(0) >= samples[0] &&
                  random_samples.sizes().slice(1) == IntArrayRef(samples).slice(1),
              "expected random_samples of shape {}, got {}", samples, random_samples.sizes());
  for (TensorSpec& spec : specs) spec.strides = {};
  return specs;
}

void fractional_max_into(const Tensor& self, int64_t spatial, IntArrayRef kernel_size,
                         IntArrayRef output_size, const Tensor& random_samples, const Tensor& out,
                         const Tensor& indices) {
  Each each(out);
  kernel::FractionalMaxPool work{
      Pooling(self, spatial, output_size).describe(each, self, out, indices),
      each.view<3>(random_samples)};
  const Shape sizes = per_dimension(kernel_size, spatial, "kernel_size", 1);
  std::copy(sizes.begin(), sizes.end(), std::end(work.window.size) - spatial);
  std::array<int64_t, 5> space = site_space(work.out, /*channels_last=*/false);
  if (out.is_cpu()) space[4] = 1;
  each.run(work, space, {.dims = static_cast<int>(spatial)},
           {.cost = 4 * product(sizes) * out.size(-1)});
}

}  // namespace

// These macros define the operators for each rank n.
#define TENON_WINDOW \
  const Tensor &self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding
#define TENON_POOLS(n)                                                                           \
  TensorSpec max_pool##n##d_meta(TENON_WINDOW, IntArrayRef dilation, bool ceil_mode) {           \
    return Pooling(self, n, kernel_size, stride, padding, dilation, ceil_mode).spec();           \
  }                                                                                              \
  void max_pool##n##d_kernel(TENON_WINDOW, IntArrayRef dilation, bool ceil_mode,                 \
                             const Tensor& out) {                                                \
    Pooling(self, n, kernel_size, stride, padding, dilation, ceil_mode).max_into(out);           \
  }                                                                                              \
  std::array<TensorSpec, 2> max_pool##n##d_with_indices_meta(TENON_WINDOW, IntArrayRef dilation, \
                                                             bool ceil_mode) {                   \
    return Pooling(self, n, kernel_size, stride, padding, dilation, ceil_mode)                   \
        .spec_with_indices();                                                                    \
  }                                                                                              \
  void max_pool##n##d_with_indices_kernel(TENON_WINDOW, IntArrayRef dilation, bool ceil_mode,    \
                                          const Tensor& out, const Tensor& indices) {            \
    Pooling(self, n, kernel_size, stride, padding, dilation, ceil_mode).max_into(out, indices);  \
  }                                                                                              \
  TensorSpec adaptive_avg_pool##n##d_meta(const Tensor& self, IntArrayRef output_size) {         \
    return Pooling(self, n, output_size).spec();                                                 \
  }                                                                                              \
  void adaptive_avg_pool##n##d_kernel(const Tensor& self, IntArrayRef output_size,               \
                                      const Tensor& out) {                                       \
    Pooling(self, n, output_size).average_into(out);                                             \
  }                                                                                              \
  std::array<TensorSpec, 2> adaptive_max_pool##n##d_meta(const Tensor& self,                     \
                                                         IntArrayRef output_size) {              \
    return Pooling(self, n, output_size).spec_with_indices();                                    \
  }                                                                                              \
  void adaptive_max_pool##n##d_kernel(const Tensor& self, IntArrayRef output_size,               \
                                      const Tensor& out, const Tensor& indices) {                \
    Pooling(self, n, output_size).max_into(out, indices);                                        \
  }
#define TENON_AVERAGE_POOL(n)                                                              \
  TensorSpec avg_pool##n##d_meta(TENON_WINDOW, bool ceil_mode, bool count_include_pad,     \
                                 std::optional<int64_t> divisor_override) {                \
    return Pooling(self, n, kernel_size, stride, padding, 1, ceil_mode)                    \
        .averaging(count_include_pad, divisor_override)                                    \
        .spec();                                                                           \
  }                                                                                        \
  void avg_pool##n##d_kernel(TENON_WINDOW, bool ceil_mode, bool count_include_pad,         \
                             std::optional<int64_t> divisor_override, const Tensor& out) { \
    Pooling(self, n, kernel_size, stride, padding, 1, ceil_mode)                           \
        .averaging(count_include_pad, divisor_override)                                    \
        .average_into(out);                                                                \
  }

#define TENON_FRACTIONAL_POOL(n)                                                               \
  std::array<TensorSpec, 2> fractional_max_pool##n##d_meta(                                    \
      const Tensor& self, IntArrayRef kernel_size, IntArrayRef output_size,                    \
      const Tensor& random_samples) {                                                          \
    return fractional_specs(self, n, kernel_size, output_size, random_samples);                \
  }                                                                                            \
  void fractional_max_pool##n##d_kernel(const Tensor& self, IntArrayRef kernel_size,           \
                                        IntArrayRef output_size, const Tensor& random_samples, \
                                        const Tensor& out, const Tensor& indices) {            \
    fractional_max_into(self, n, kernel_size, output_size, random_samples, out, indices);      \
  }

TENON_FRACTIONAL_POOL(2)
TENON_FRACTIONAL_POOL(3)
TENON_POOLS(1)
TENON_POOLS(2)
TENON_POOLS(3)
TENON_AVERAGE_POOL(2)
TENON_AVERAGE_POOL(3)

TensorSpec avg_pool1d_meta(TENON_WINDOW, bool ceil_mode, bool) {
  return Pooling(self, 1, kernel_size, stride, padding, 1, ceil_mode).spec();
}

void avg_pool1d_kernel(TENON_WINDOW, bool ceil_mode, bool count_include_pad, const Tensor& out) {
  Pooling(self, 1, kernel_size, stride, padding, 1, ceil_mode)
      .averaging(count_include_pad, nullopt)
      .average_into(out);
}

}  // namespace tenon::native
