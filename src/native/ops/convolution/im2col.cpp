// The general native convolution, for either device. Each pass is a GEMM between two of the weight,
// the output and the im2col matrix of the input.
#include "native/dispatch/layer_arguments.h"
#include "native/engines/each.h"
#include "native/engines/gemm_routing.h"
#include "native/ops/convolution/convolution.h"
#include "native/portable/unfold.h"

namespace tenon::native {
namespace {

// A chunk of the im2col matrix of this size stays in the last-level cache until its GEMM reads it.
constexpr int64_t kCpuChunkBytes = int64_t{8} << 20;
constexpr int64_t kCudaChunkBytes = int64_t{32} << 20;

// The im2col matrix has a row for each position of the window in the batch, which holds the patch
// of the input under it. Each pass builds a chunk of those rows at a time, to bound its memory.
class Im2colConvolution {
 public:
  Im2colConvolution(const ConvGeometry& geometry, Device device)
      : g_(geometry),
        device_(device),
        dtype_(device.is_cpu() ? compute_dtype(g_.dtype) : g_.dtype),
        window_(window_of(g_)),
        rows_(product(g_.y) / g_.y[1]),
        patch_size_(product(g_.w) / g_.w[0]) {}

  void forward(const ConvTensors& t) const {
    const Tensor x = input(t.x);
    const Tensor w = input(t.w);
    const Tensor y = staging_for(t.y, dtype_);
    const bool fused_bias = t.bias.defined() && g_.groups == 1;
    const ProductOptions options{.bias = fused_bias ? t.bias.to(dtype_) : Tensor()};
    for_each_chunk(dtype_, [&](int64_t first, int64_t count) {
      multiply_into(pixels(y, first, count), unfold(x, first, count), filters(w).transpose(-1, -2),
                    options);
    });
    if (t.bias.defined() && !fused_bias) y.add_(per_channel(t.bias, y.dim()));
    t.y.copy_(y);
  }

  // Overlapping windows add up in the compute dtype, so the result is narrowed once.
  void backward_data(const ConvTensors& t) const {
    const ScalarType wide = compute_dtype(dtype_);
    const Tensor w = input(t.w);
    const Tensor y = input(t.y);
    const Tensor x = staging_for(t.x, wide).zero_();
    for_each_chunk(wide, [&](int64_t first, int64_t count) {
      const Tensor columns = allocate({{count, g_.groups * patch_size_}, wide}, device_);
      multiply_into(grouped(columns, 0, count, patch_size_), pixels(y, first, count), filters(w));
      fold(columns, first, x);
    });
    t.x.copy_(x);
  }

  void backward_weight(const ConvTensors& t) const {
    const Tensor x = input(t.x);
    const Tensor y = input(t.y);
    const Tensor w = staging_for(t.w, compute_dtype(dtype_));
    for_each_chunk(dtype_, [&](int64_t first, int64_t count) {
      multiply_into(filters(w), pixels(y, first, count).transpose(-1, -2), unfold(x, first, count),
                    {.beta = first == 0 ? 0 : 1});
    });
    t.w.copy_(w);
  }

 private:
  Tensor input(const Tensor& tensor) const { return staged(tensor, dtype_); }

  // Calls `work(first, count)` for chunks of rows that fit the budget in this dtype.
  void for_each_chunk(ScalarType dtype, FunctionRef<void(int64_t, int64_t)> work) const {
    const int64_t budget = device_.is_cpu() ? kCpuChunkBytes : kCudaChunkBytes;
    const int64_t most = std::max<int64_t>(
        budget / (g_.groups * patch_size_ * static_cast<int64_t>(elementSize(dtype))), 1);
    const int64_t even = ceil_div(rows_, ceil_div(rows_, most));
    // A multiple of 64 rows keeps the start of each chunk aligned.
    const int64_t step = even > 64 ? round_up(even, 64) : even;
    for (int64_t first = 0; first < rows_; first += step)
      work(first, std::min(step, rows_ - first));
  }

  // Views `base` as a batch with a matrix for each group, or as a matrix if there is one group.
  Tensor matrices(const Tensor& base, const Shape& sizes, const Shape& strides,
                  int64_t offset) const {
    const size_t skip = g_.groups == 1 ? 1 : 0;
    return make_view(base, IntArrayRef(sizes).slice(skip), IntArrayRef(strides).slice(skip),
                     base.storage_offset() + offset);
  }
  // Views a range of the rows of a dense [rows, groups, width] as each group's [count, width].
  Tensor grouped(const Tensor& base, int64_t first, int64_t count, int64_t width) const {
    return matrices(base, {g_.groups, count, width}, {width, g_.groups * width, 1},
                    first * g_.groups * width);
  }
  // Views a range of the output's pixels as each group's [count, output channels].
  Tensor pixels(const Tensor& y, int64_t first, int64_t count) const {
    return grouped(y, first, count, g_.y[1] / g_.groups);
  }
  // Views the weight as each group's [output channels, patch size].
  Tensor filters(const Tensor& w) const {
    const int64_t per_group = g_.w[0] / g_.groups;
    return matrices(w, {g_.groups, per_group, patch_size_},
                    {per_group * patch_size_, patch_size_, 1}, 0);
  }

  kernel::Columns describe(Each& each, const Tensor& x, const Tensor& columns,
                           int64_t first) const {
    const size_t spatial = g_.stride.size();
    kernel::Columns result{each.image(x, static_cast<int64_t>(spatial)),
                           each.address(columns),
                           window_,
                           {},
                           first,
                           columns.size(0),
                           g_.groups,
                           g_.w[1]};
    for (size_t dim = 0; dim < 3; ++dim) {
      result.positions[dim] = kernel::Divider::by(dim + spatial < 3 ? 1 : g_.y[dim + spatial - 1]);
    }
    each.cover(rows_);
    return result;
  }
  int width_for(const kernel::Columns& columns) const {
    return columns.channels % kChannelWidth == 0 ? channel_width({columns.image}) : 1;
  }

  // Returns a range of the rows of the im2col matrix. For a 1x1 convolution that is the input.
  Tensor unfold(const Tensor& x, int64_t first, int64_t count) const {
    const bool pointwise =
        window_.taps() == 1 && product(g_.stride) == 1 && product(g_.x) / g_.x[1] == rows_;
    if (pointwise) return grouped(x, first, count, patch_size_);
    const Tensor columns = allocate({{count, g_.groups * patch_size_}, dtype_}, device_);
    Each each(device_, bits_dtype(dtype_));
    const kernel::Unfold work{describe(each, x, columns, first)};
    const int width = device_.is_cpu() ? kernel::Unfold::kWholeGroup : width_for(work.columns);
    each.run(work,
             {count, g_.groups, window_.size[0], window_.size[1], window_.size[2],
              width > 0 ? g_.w[1] / width : 1},
             {.width = width}, {.cost = 16 + g_.w[1]});
    return grouped(columns, 0, count, patch_size_);
  }

  // A slab is the pixels at one index of the first spatial dimension. This finds the input's slab
  // under one tap of a row's window, moves on by `slabs_later`, and returns the index of that
  // slab's first pixel in the whole batch.
  int64_t slab_start(int64_t row, int64_t tap, int64_t slabs_later) const {
    const int64_t slab = row / product(IntArrayRef(g_.y).slice(3));
    const int64_t position = slab % g_.y[2] * g_.stride[0] - g_.padding[0] + tap * g_.dilation[0];
    return (slab / g_.y[2] * g_.x[2] + std::clamp<int64_t>(position + slabs_later, 0, g_.x[2])) *
           product(IntArrayRef(g_.x).slice(3));
  }

  // Adds a chunk of the im2col matrix to the pixels that it covers, which is col2im.
  void fold(const Tensor& columns, int64_t first, const Tensor& x) const {
    Each each(x);
    kernel::FoldColumns work{describe(each, x, columns, first), slab_start(first, 0, 0), {}, {}};
    for (int dim = 0; dim < 3; ++dim) {
      work.extents[dim] = kernel::Divider::by(work.columns.image.sizes[2 + dim]);
      work.strides[dim] = kernel::Divider::by(window_.stride[dim]);
    }
    const int64_t end = slab_start(first + columns.size(0) - 1, g_.w[2] - 1, 1);
    const int width = width_for(work.columns);
    each.run(work, {end - work.first_pixel, g_.groups, g_.w[1] / width}, {.width = width},
             {.cost = int64_t{8} * window_.taps()});
  }

  const ConvGeometry& g_;
  Device device_;
  ScalarType dtype_;  // The GEMMs take this dtype. On the CPU it is never a 16-bit float.
  kernel::Window window_;
  int64_t rows_;        // The window has this many positions in the whole batch.
  int64_t patch_size_;  // The window covers this many elements of one group.
};

}  // namespace

kernel::Window window_of(const ConvGeometry& g) {
  kernel::Window window;
  for (size_t i = 0, dim = 3 - g.stride.size(); dim < 3; ++i, ++dim) {
    window.size[dim] = static_cast<int>(g.w[2 + i]);
    window.stride[dim] = static_cast<int>(g.stride[i]);
    window.padding[dim] = static_cast<int>(g.padding[i]);
    window.dilation[dim] = static_cast<int>(g.dilation[i]);
  }
  return window;
}

Tensor staging_for(const Tensor& tensor, ScalarType dtype) {
  const Shape strides = dense_strides(tensor.sizes(), channels_last_order(tensor.dim()));
  if (tensor.scalar_type() == dtype && has_strides(tensor, strides)) return tensor;
  return allocate({tensor.sizes(), dtype, strides}, tensor.device());
}

void run_native_convolution(const ConvGeometry& geometry, ConvPass pass,
                            const ConvTensors& tensors) {
  if (try_depthwise(geometry, pass, tensors)) return;
  const Im2colConvolution im2col(geometry, tensors.x.device());
  if (pass == ConvPass::kBackwardData) return im2col.backward_data(tensors);
  if (pass == ConvPass::kBackwardWeight) return im2col.backward_weight(tensors);
  im2col.forward(tensors);
}

}  // namespace tenon::native
