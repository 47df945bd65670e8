// Convolution layers.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

/// Holds the padding of each dimension, or kValid or kSame.
template <size_t kRank>
struct ConvPadding {
  ConvPadding(int64_t each) : amounts(each) {}
  ConvPadding(std::initializer_list<int64_t> list) : amounts(list) {}
  ConvPadding(const std::vector<int64_t>& list) : amounts(list) {}
  ConvPadding(ExpandingArray<kRank> list) : amounts(list) {}
  ConvPadding(Choice rule) : rule(rule) {}

  ExpandingArray<kRank> amounts = 0;
  std::optional<Choice> rule;
};

template <size_t kRank>
struct ConvOptions {
  ConvOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<kRank> kernel_size)
      : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(kernel_size) {}

  TENON_OPTION(int64_t, in_channels);
  TENON_OPTION(int64_t, out_channels);
  TENON_OPTION(ExpandingArray<kRank>, kernel_size);
  TENON_OPTION(ExpandingArray<kRank>, stride) = 1;
  TENON_OPTION(ConvPadding<kRank>, padding) = 0;
  TENON_OPTION(ExpandingArray<kRank>, dilation) = 1;
  TENON_OPTION(int64_t, groups) = 1;
  TENON_OPTION(bool, bias) = true;
  TENON_OPTION(Choice, padding_mode) = kZeros;
};

template <size_t kRank>
struct ConvTransposeOptions {
  ConvTransposeOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<kRank> kernel_size)
      : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(kernel_size) {}

  TENON_OPTION(int64_t, in_channels);
  TENON_OPTION(int64_t, out_channels);
  TENON_OPTION(ExpandingArray<kRank>, kernel_size);
  TENON_OPTION(ExpandingArray<kRank>, stride) = 1;
  TENON_OPTION(ExpandingArray<kRank>, padding) = 0;
  TENON_OPTION(ExpandingArray<kRank>, output_padding) = 0;
  TENON_OPTION(ExpandingArray<kRank>, dilation) = 1;
  TENON_OPTION(int64_t, groups) = 1;
  TENON_OPTION(bool, bias) = true;
  TENON_OPTION(Choice, padding_mode) = kZeros;
};

namespace detail {

/// Describes a convolution of any rank.
struct TENON_API Convolution {
  /// The input may lack its batch dimension.
  Tensor operator()(const Tensor& input, const Tensor& weight, const Tensor& bias) const;
  /// Returns the output padding that makes a transposed convolution's result this large.
  std::vector<int64_t> padding_for(const Tensor& input, const Tensor& weight,
                                   IntArrayRef output_size) const;

  IntArrayRef stride, padding, dilation;
  int64_t groups;
  std::optional<Choice> padding_rule = {};
  Choice padding_mode = kZeros;
  std::optional<IntArrayRef> output_padding = {};  ///< Only a transposed one has it.
};

/// Returns an uninitialised weight [rows, columns / groups, kernel...].
TENON_API Tensor new_kernel(int64_t rows, int64_t columns, int64_t groups, IntArrayRef kernel_size);
/// Draws a weight, and any bias, as PyTorch's linear and convolution layers do.
TENON_API void draw_parameters(const Tensor& weight, const Tensor& bias);

}  // namespace detail

namespace functional {

template <size_t kRank>
struct ConvFuncOptions {
  TENON_OPTION(Tensor, bias);
  TENON_OPTION(ExpandingArray<kRank>, stride) = 1;
  TENON_OPTION(ConvPadding<kRank>, padding) = 0;
  TENON_OPTION(ExpandingArray<kRank>, dilation) = 1;
  TENON_OPTION(int64_t, groups) = 1;
};

template <size_t kRank>
struct ConvTransposeFuncOptions {
  TENON_OPTION(Tensor, bias);
  TENON_OPTION(ExpandingArray<kRank>, stride) = 1;
  TENON_OPTION(ExpandingArray<kRank>, padding) = 0;
  TENON_OPTION(ExpandingArray<kRank>, output_padding) = 0;
  TENON_OPTION(ExpandingArray<kRank>, dilation) = 1;
  TENON_OPTION(int64_t, groups) = 1;
};

#define TENON_CONVOLUTIONS(rank)                                                            \
  using Conv##rank##dFuncOptions = ConvFuncOptions<rank>;                                   \
  using ConvTranspose##rank##dFuncOptions = ConvTransposeFuncOptions<rank>;                 \
  inline Tensor conv##rank##d(const Tensor& input, const Tensor& weight,                    \
                              const ConvFuncOptions<rank>& o = {}) {                        \
    return detail::Convolution{o.stride(), o.padding().amounts, o.dilation(), o.groups(),   \
                               o.padding().rule}(input, weight, o.bias());                  \
  }                                                                                         \
  inline Tensor conv_transpose##rank##d(const Tensor& input, const Tensor& weight,          \
                                        const ConvTransposeFuncOptions<rank>& o = {}) {     \
    return tenon::conv_transpose##rank##d(input, weight, o.bias(), o.stride(), o.padding(), \
                                          o.output_padding(), o.groups(), o.dilation());    \
  }
TENON_CONVOLUTIONS(1)
TENON_CONVOLUTIONS(2)
TENON_CONVOLUTIONS(3)
#undef TENON_CONVOLUTIONS

}  // namespace functional

/// Holds what the plain and the transposed layers share.
template <class Derived, size_t kRank, class Options>
class ConvolutionLayer : public Cloneable<Derived> {
 public:
  ConvolutionLayer(int64_t in_channels, int64_t out_channels, ExpandingArray<kRank> kernel_size)
      : ConvolutionLayer(Options(in_channels, out_channels, kernel_size)) {}
  explicit ConvolutionLayer(Options given) : options(given) { ConvolutionLayer::reset(); }

  void reset() override {
    int64_t rows = options.out_channels(), columns = options.in_channels();
    if (std::is_same_v<Options, ConvTransposeOptions<kRank>>) std::swap(rows, columns);
    weight = this->register_parameter(
        "weight", detail::new_kernel(rows, columns, options.groups(), options.kernel_size()));
    bias = this->register_parameter(
        "bias", options.bias() ? tenon::empty(options.out_channels()) : Tensor());
    reset_parameters();
  }
  void reset_parameters() { detail::draw_parameters(weight, bias); }

  Options options;
  Tensor weight, bias;
};

template <size_t kRank>
struct ConvImpl : ConvolutionLayer<ConvImpl<kRank>, kRank, ConvOptions<kRank>> {
  using ConvImpl::ConvolutionLayer::ConvolutionLayer;

  Tensor forward(const Tensor& input) {
    const auto& o = this->options;
    return detail::Convolution{o.stride(), o.padding().amounts, o.dilation(),
                               o.groups(), o.padding().rule,    o.padding_mode()}(
        input, this->weight, this->bias);
  }
};

template <size_t kRank>
struct ConvTransposeImpl
    : ConvolutionLayer<ConvTransposeImpl<kRank>, kRank, ConvTransposeOptions<kRank>> {
  using ConvTransposeImpl::ConvolutionLayer::ConvolutionLayer;

  Tensor forward(const Tensor& input, const std::optional<IntArrayRef>& output_size = nullopt) {
    const auto& o = this->options;
    detail::Convolution convolution{o.stride(), o.padding(), o.dilation(),
                                    o.groups(), nullopt,     o.padding_mode()};
    const std::vector<int64_t> further =
        output_size ? convolution.padding_for(input, this->weight, *output_size)
                    : IntArrayRef(o.output_padding()).vec();
    convolution.output_padding = further;
    return convolution(input, this->weight, this->bias);
  }
};

TENON_MODULE_OF_EACH_RANK(Conv);
TENON_MODULE_OF_EACH_RANK(ConvTranspose);

}  // namespace tenon::nn
