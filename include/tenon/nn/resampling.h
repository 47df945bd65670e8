// Layers that resize, pad or rearrange images.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

struct UpsampleOptions {
  TENON_OPTION(std::optional<std::vector<int64_t>>, size);
  TENON_OPTION(std::optional<std::vector<double>>, scale_factor);
  TENON_OPTION(Choice, mode) = kNearest;
  TENON_OPTION(std::optional<bool>, align_corners);
  TENON_OPTION(std::optional<bool>, recompute_scale_factor);
  TENON_OPTION(bool, antialias) = false;
};

struct PixelShuffleOptions {
  PixelShuffleOptions(int64_t upscale_factor) : upscale_factor_(upscale_factor) {}

  TENON_OPTION(int64_t, upscale_factor);
};

struct PixelUnshuffleOptions {
  PixelUnshuffleOptions(int64_t downscale_factor) : downscale_factor_(downscale_factor) {}

  TENON_OPTION(int64_t, downscale_factor);
};

struct UnfoldOptions {
  UnfoldOptions(ExpandingArray<2> kernel_size) : kernel_size_(kernel_size) {}

  TENON_OPTION(ExpandingArray<2>, kernel_size);
  TENON_OPTION(ExpandingArray<2>, dilation) = 1;
  TENON_OPTION(ExpandingArray<2>, padding) = 0;
  TENON_OPTION(ExpandingArray<2>, stride) = 1;
};

struct FoldOptions {
  FoldOptions(ExpandingArray<2> output_size, ExpandingArray<2> kernel_size)
      : output_size_(output_size), kernel_size_(kernel_size) {}

  TENON_OPTION(ExpandingArray<2>, output_size);
  TENON_OPTION(ExpandingArray<2>, kernel_size);
  TENON_OPTION(ExpandingArray<2>, dilation) = 1;
  TENON_OPTION(ExpandingArray<2>, padding) = 0;
  TENON_OPTION(ExpandingArray<2>, stride) = 1;
};

template <size_t kRank>
struct PadOptions {
  using Amounts = ExpandingArray<2 * kRank>;
  PadOptions(Amounts padding, double value = 0) : padding_(padding), value_(value) {}

  TENON_OPTION(Amounts, padding);
  TENON_OPTION(double, value);
};

namespace functional {

using InterpolateFuncOptions = UpsampleOptions;
using PixelShuffleFuncOptions = PixelShuffleOptions;
using PixelUnshuffleFuncOptions = PixelUnshuffleOptions;
using UnfoldFuncOptions = UnfoldOptions;
using FoldFuncOptions = FoldOptions;
TENON_API Tensor interpolate(const Tensor& input, const UpsampleOptions& options = {});
inline Tensor pixel_shuffle(const Tensor& input, const PixelShuffleOptions& options) {
  return tenon::pixel_shuffle(input, options.upscale_factor());
}
inline Tensor pixel_unshuffle(const Tensor& input, const PixelUnshuffleOptions& options) {
  return tenon::pixel_unshuffle(input, options.downscale_factor());
}
inline Tensor unfold(const Tensor& input, const UnfoldOptions& o) {
  return tenon::im2col(input, o.kernel_size(), o.dilation(), o.padding(), o.stride());
}
inline Tensor fold(const Tensor& input, const FoldOptions& o) {
  return tenon::col2im(input, o.output_size(), o.kernel_size(), o.dilation(), o.padding(),
                       o.stride());
}

struct PadFuncOptions {
  PadFuncOptions(std::vector<int64_t> pad) : pad_(std::move(pad)) {}

  TENON_OPTION(std::vector<int64_t>, pad);
  TENON_OPTION(Choice, mode) = kConstant;
  TENON_OPTION(double, value) = 0;
};
TENON_API Tensor pad(const Tensor& input, const PadFuncOptions& options);

struct GridSampleFuncOptions {
  TENON_OPTION(Choice, mode) = kBilinear;
  TENON_OPTION(Choice, padding_mode) = kZeros;
  TENON_OPTION(std::optional<bool>, align_corners);
};
TENON_API Tensor grid_sample(const Tensor& input, const Tensor& grid,
                             const GridSampleFuncOptions& options = {});
inline Tensor affine_grid(const Tensor& theta, IntArrayRef size, bool align_corners = false) {
  return tenon::affine_grid_generator(theta, size, align_corners);
}

}  // namespace functional

TENON_LAYER(Upsample, UpsampleOptions, (const Tensor& input),
            functional::interpolate(input, options));
TENON_LAYER(PixelShuffle, PixelShuffleOptions, (const Tensor& input),
            functional::pixel_shuffle(input, options));
TENON_LAYER(PixelUnshuffle, PixelUnshuffleOptions, (const Tensor& input),
            functional::pixel_unshuffle(input, options));
TENON_LAYER(Unfold, UnfoldOptions, (const Tensor& input), functional::unfold(input, options));
TENON_LAYER(Fold, FoldOptions, (const Tensor& input), functional::fold(input, options));

#define TENON_PADDING(Name, choice)                                                     \
  template <size_t kRank>                                                               \
  using Name##Options = PadOptions<kRank>;                                              \
  template <size_t kRank>                                                               \
  struct Name##Impl : Layer<Name##Impl<kRank>, PadOptions<kRank>> {                     \
    using Name##Impl::Layer::Layer;                                                     \
    Name##Impl(int64_t padding) : Name##Impl(PadOptions<kRank>(padding)) {}             \
    Tensor forward(const Tensor& input) {                                               \
      return functional::pad(                                                           \
          input, functional::PadFuncOptions(IntArrayRef(this->options.padding()).vec()) \
                     .mode(choice)                                                      \
                     .value(this->options.value()));                                    \
    }                                                                                   \
  };                                                                                    \
  TENON_MODULE_OF_EACH_RANK(Name)
TENON_PADDING(ConstantPad, kConstant);
TENON_PADDING(ZeroPad, kConstant);
TENON_PADDING(ReflectionPad, kReflect);
TENON_PADDING(ReplicationPad, kReplicate);
#undef TENON_PADDING

}  // namespace tenon::nn
