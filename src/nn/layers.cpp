// The linear, convolution and embedding layers, and PReLU.
#include <tenon/nn/activations.h>
#include <tenon/nn/convolution.h>
#include <tenon/nn/embedding.h>
#include <tenon/nn/init.h>
#include <tenon/nn/linear.h>
#include <tenon/nn/resampling.h>

#include <cmath>

#include "core/shape.h"

namespace tenon::nn {
namespace {

void draw_within(const Tensor& weight, const Tensor& bias, int64_t fan_in) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  init::uniform_(weight, -bound, bound);
  if (bias.defined()) init::uniform_(bias, -bound, bound);
}

template <class To, class From>
To lookup_options(const From& from, To to = {}) {
  return to.padding_idx(from.padding_idx())
      .max_norm(from.max_norm())
      .norm_type(from.norm_type())
      .scale_grad_by_freq(from.scale_grad_by_freq())
      .sparse(from.sparse());
}

template <class Options>
void reset_table(const Tensor& weight, const Options& options) {
  init::normal_(weight);
  if (options.padding_idx()) init::zeros_(weight.detach()[*options.padding_idx()]);
}

template <class Options>
Tensor new_table(Options& options) {
  const Shape shape{options.num_embeddings(), options.embedding_dim()};
  if (options.padding_idx())
    options.padding_idx(wrap_dim(*options.padding_idx(), shape[0], "padding_idx"));
  if (const Tensor& given = options._weight(); given.defined()) {
    TENON_CHECK(given.sizes() == IntArrayRef(shape), "expected a _weight of shape {}, got {}",
                shape, given.sizes());
    return given.detach();
  }
  Tensor weight = tenon::empty(shape);
  reset_table(weight, options);
  return weight;
}

template <class Options>
void renormalize(const Tensor& weight, const Tensor& indices, const Options& options) {
  if (options.max_norm())
    tenon::embedding_renorm_(weight.detach(), indices, *options.max_norm(), options.norm_type());
}

}  // namespace

void detail::draw_parameters(const Tensor& weight, const Tensor& bias) {
  draw_within(weight, bias, std::get<0>(init::_calculate_fan_in_and_fan_out(weight)));
}

void LinearImpl::reset() {
  weight =
      register_parameter("weight", tenon::empty({options.out_features(), options.in_features()}));
  bias =
      register_parameter("bias", options.bias() ? tenon::empty(options.out_features()) : Tensor());
  reset_parameters();
}

void LinearImpl::reset_parameters() { detail::draw_parameters(weight, bias); }

void BilinearImpl::reset() {
  weight = register_parameter(
      "weight",
      tenon::empty({options.out_features(), options.in1_features(), options.in2_features()}));
  bias =
      register_parameter("bias", options.bias() ? tenon::empty(options.out_features()) : Tensor());
  reset_parameters();
}

void BilinearImpl::reset_parameters() { draw_within(weight, bias, weight.size(1)); }

void PReLUImpl::reset() {
  weight = register_parameter("weight", tenon::full(options.num_parameters(), options.init()));
}
void PReLUImpl::reset_parameters() { init::constant_(weight, options.init()); }

Tensor detail::new_kernel(int64_t rows, int64_t columns, int64_t groups, IntArrayRef kernel_size) {
  TENON_CHECK(groups > 0 && rows > 0 && columns > 0 && rows % groups == 0 && columns % groups == 0,
              "expected positive channels that {} groups divide, got {} and {}", groups, rows,
              columns);
  Shape shape{rows, columns / groups};
  shape.append(kernel_size);
  return tenon::empty(shape);
}

Tensor detail::Convolution::operator()(const Tensor& input, const Tensor& weight,
                                       const Tensor& bias) const {
  const int64_t rank = std::ssize(stride);
  if (input.dim() == rank + 1) return (*this)(input.unsqueeze(0), weight, bias).squeeze(0);
  TENON_CHECK(!padding_rule || padding_rule == kValid || padding_rule == kSame,
              "expected numbers, kValid or kSame as the padding");
  TENON_CHECK(padding_mode == kZeros || !output_padding,
              "expected the padding_mode kZeros for a transposed convolution");
  Shape even(padding);
  std::vector<int64_t> amounts;  // They count from the last dimension, as pad() takes them.
  bool pads_apart = padding_mode != kZeros;
  for (int64_t dim = rank; dim-- > 0;) {
    TENON_CHECK(padding_rule != kSame || stride[dim] == 1,
                "expected a stride of 1 with the padding kSame");
    const int64_t total =
        padding_rule == kSame ? dilation[dim] * (weight.size(dim + 2) - 1) : 2 * padding[dim];
    even[dim] = total / 2;
    amounts.insert(amounts.end(), {total / 2, total - total / 2});
    pads_apart |= total % 2 != 0;
  }
  const Shape none(rank, 0);
  const Tensor padded =
      !pads_apart ? input
                  : functional::pad(input, functional::PadFuncOptions(amounts).mode(
                                               padding_mode == kZeros ? kConstant : padding_mode));
  const IntArrayRef around = pads_apart ? none : even;
  if (output_padding)
    return tenon::convolution(padded, weight, bias, stride, around, dilation, true, *output_padding,
                              groups);
  if (rank == 1) return tenon::conv1d(padded, weight, bias, stride, around, dilation, groups);
  return rank == 2 ? tenon::conv2d(padded, weight, bias, stride, around, dilation, groups)
                   : tenon::conv3d(padded, weight, bias, stride, around, dilation, groups);
}

std::vector<int64_t> detail::Convolution::padding_for(const Tensor& input, const Tensor& weight,
                                                      IntArrayRef output_size) const {
  const int64_t rank = std::ssize(stride);
  TENON_CHECK(std::ssize(output_size) == rank || std::ssize(output_size) == input.dim(),
              "expected an output_size of {} or {} sizes, got {}", rank, input.dim(), output_size);
  std::vector<int64_t> further;
  for (int64_t dim = 0; dim < rank; ++dim) {
    const int64_t least = (input.size(dim - rank) - 1) * stride[dim] - 2 * padding[dim] +
                          dilation[dim] * (weight.size(dim + 2) - 1) + 1;
    const int64_t wanted = output_size[output_size.size() - rank + dim];
    TENON_CHECK(wanted >= least && wanted < least + stride[dim],
                "expected an output size from {} to {}, got {}", least, least + stride[dim] - 1,
                wanted);
    further.push_back(wanted - least);
  }
  return further;
}

Tensor functional::embedding(const Tensor& input, const Tensor& weight,
                             const EmbeddingFuncOptions& options) {
  renormalize(weight, input, options);
  const int64_t padding =
      options.padding_idx() ? wrap_dim(*options.padding_idx(), weight.size(0), "padding_idx") : -1;
  return tenon::embedding(weight, input, padding, options.scale_grad_by_freq());
}

Tensor functional::embedding_bag(const Tensor& input, const Tensor& weight,
                                 const EmbeddingBagFuncOptions& options) {
  const Choice mode = options.mode();
  TENON_CHECK(mode == kSum || mode == kMean || mode == kMax,
              "expected the mode kSum, kMean or kMax");
  const bool has_rows = input.dim() == 2;
  TENON_CHECK(has_rows != options.offsets().defined() && (has_rows || input.dim() == 1),
              "expected a matrix of indices, or a vector with offsets, got shape {}",
              input.sizes());
  renormalize(weight, input, options);
  const Tensor offsets = has_rows
                             ? tenon::arange(input.size(0), input.options()).mul_(input.size(1))
                             : options.offsets();
  const Tensor& factors = options.per_sample_weights();
  return std::get<0>(
      tenon::embedding_bag(weight, input.flatten(), offsets, options.scale_grad_by_freq(),
                           mode == kSum    ? 0
                           : mode == kMean ? 1
                                           : 2,
                           /*sparse=*/false, factors.defined() ? factors.flatten() : factors,
                           !has_rows && options.include_last_offset(), options.padding_idx()));
}

void EmbeddingImpl::reset() { weight = register_parameter("weight", new_table(options)); }
void EmbeddingImpl::reset_parameters() { reset_table(weight, options); }

Tensor EmbeddingImpl::forward(const Tensor& input) {
  return functional::embedding(input, weight,
                               lookup_options<functional::EmbeddingFuncOptions>(options));
}

Embedding Embedding::from_pretrained(const Tensor& embeddings,
                                     const EmbeddingFromPretrainedOptions& options) {
  TENON_CHECK(embeddings.dim() == 2, "expected a matrix of embeddings, got shape {}",
              embeddings.sizes());
  Embedding table(lookup_options(
      options, EmbeddingOptions(embeddings.size(0), embeddings.size(1))._weight(embeddings)));
  table->weight.requires_grad_(!options.freeze());
  return table;
}

void EmbeddingBagImpl::reset() { weight = register_parameter("weight", new_table(options)); }
void EmbeddingBagImpl::reset_parameters() { reset_table(weight, options); }

Tensor EmbeddingBagImpl::forward(const Tensor& input, const Tensor& offsets,
                                 const Tensor& per_sample_weights) {
  return functional::embedding_bag(input, weight,
                                   lookup_options<functional::EmbeddingBagFuncOptions>(options)
                                       .offsets(offsets)
                                       .per_sample_weights(per_sample_weights)
                                       .mode(options.mode())
                                       .include_last_offset(options.include_last_offset()));
}

}  // namespace tenon::nn
