#include <tenon/nn/init.h>
#include <tenon/nn/transformer.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "core/check.h"

namespace tenon::nn {
namespace {

// Returns what a mask adds to the scores.
Tensor as_bias(const Tensor& mask, const Tensor& like) {
  if (mask.is_floating_point()) return mask.to(like.scalar_type());
  return like.new_zeros(mask.sizes()).masked_fill_(mask.to(kBool), -HUGE_VAL);
}

// Returns a bias that broadcasts to [N, H, L, S], or nothing. `query` is [N, H, L, D].
Tensor joined_masks(const Tensor& query, const Tensor& attention, const Tensor& padding) {
  Tensor bias;
  if (attention.defined()) {
    TENON_CHECK(attention.dim() == 2 || attention.dim() == 3,
                "expected an attn_mask [L, S] or [N * H, L, S], got shape {}", attention.sizes());
    bias = as_bias(
        attention.dim() == 2 ? attention : attention.unflatten(0, {query.size(0), query.size(1)}),
        query);
  }
  if (!padding.defined()) return bias;
  const Tensor of_keys = as_bias(padding, query).reshape({query.size(0), 1, 1, padding.size(-1)});
  return bias.defined() ? bias + of_keys : of_keys;
}

MultiheadAttention new_attention(const TransformerEncoderLayerOptions& options) {
  return MultiheadAttention(MultiheadAttentionOptions(options.d_model(), options.nhead())
                                .dropout(options.dropout())
                                .batch_first(options.batch_first()));
}

LayerNorm new_norm(int64_t size) { return LayerNorm(LayerNormOptions({size})); }

// Adds `block` of x to x, with the layer's norm and dropout.
template <class Layer, class Block>
Tensor with_residual(const Layer& layer, const LayerNorm& norm, const Tensor& x, Block block) {
  const bool is_first = layer.options.norm_first();
  const Tensor sum = x + tenon::dropout(block(is_first ? norm(x) : x), layer.options.dropout(),
                                        layer.is_training());
  return is_first ? sum : norm(sum);
}

template <class Layer>
Tensor attended(const Layer& layer, const MultiheadAttention& attention, const LayerNorm& norm,
                const Tensor& x, const Tensor& memory, const Tensor& mask, const Tensor& padding) {
  return with_residual(layer, norm, x, [&](const Tensor& query) {
    const Tensor& source = memory.defined() ? memory : query;
    return std::get<0>(attention(query, source, source, padding, /*need_weights=*/false, mask));
  });
}

template <class Layer>
Tensor fed_forward(const Layer& layer, const LayerNorm& norm, const Tensor& x) {
  return with_residual(layer, norm, x, [&](const Tensor& input) {
    return layer.linear2(tenon::dropout(layer.options.activation()(layer.linear1(input)),
                                        layer.options.dropout(), layer.is_training()));
  });
}

template <class Layer>
void register_feed_forward(Layer& layer) {
  const int64_t outer = layer.options.d_model(), inner = layer.options.dim_feedforward();
  layer.linear1 = layer.register_module("linear1", Linear(outer, inner));
  layer.linear2 = layer.register_module("linear2", Linear(inner, outer));
  layer.norm1 = layer.register_module("norm1", new_norm(outer));
  layer.norm2 = layer.register_module("norm2", new_norm(outer));
}

template <class Stack>
void register_stack(Stack& stack, const Module& layer) {
  stack.layers = stack.register_module("layers", ModuleList());
  for (int64_t i = 0; i < stack.options.num_layers(); ++i) stack.layers->push_back(layer.clone());
  stack.norm = stack.options.norm().clone();
  if (!stack.norm.is_empty()) stack.register_module("norm", stack.norm.ptr());
}

}  // namespace

void MultiheadAttentionImpl::reset() {
  const int64_t size = options.embed_dim();
  TENON_CHECK(options.num_heads() > 0 && size % options.num_heads() == 0,
              "expected a number of heads that divides {}, got {}", size, options.num_heads());
  const auto add = [&](const char* name, bool exists, IntArrayRef shape) {
    return register_parameter(name, exists ? tenon::empty(shape) : Tensor());
  };
  const bool is_joined = options.kdim() == size && options.vdim() == size;
  in_proj_weight = add("in_proj_weight", is_joined, {3 * size, size});
  q_proj_weight = add("q_proj_weight", !is_joined, {size, size});
  k_proj_weight = add("k_proj_weight", !is_joined, {size, options.kdim()});
  v_proj_weight = add("v_proj_weight", !is_joined, {size, options.vdim()});
  in_proj_bias = add("in_proj_bias", options.bias(), 3 * size);
  bias_k = add("bias_k", options.add_bias_kv(), {1, 1, size});
  bias_v = add("bias_v", options.add_bias_kv(), {1, 1, size});
  out_proj = register_module("out_proj", Linear(LinearOptions(size, size).bias(options.bias())));
  _reset_parameters();
}

void MultiheadAttentionImpl::_reset_parameters() {
  for (const Tensor& weight : {in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight}) {
    if (weight.defined()) init::xavier_uniform_(weight);
  }
  for (const Tensor& bias : {in_proj_bias, out_proj->bias}) {
    if (bias.defined()) init::zeros_(bias);
  }
  for (const Tensor& bias : {bias_k, bias_v}) {
    if (bias.defined()) init::xavier_normal_(bias);
  }
}

std::tuple<Tensor, Tensor> MultiheadAttentionImpl::forward(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& key_padding_mask,
    bool need_weights, const Tensor& attn_mask, bool average_attn_weights) {
  TENON_CHECK((query.dim() == 2 || query.dim() == 3) && key.dim() == query.dim() &&
                  value.dim() == query.dim(),
              "expected a query, a key and a value of 2 or 3 dimensions, got shapes {}, {} and {}",
              query.sizes(), key.sizes(), value.sizes());
  const bool has_batch = query.dim() == 3, is_swapped = has_batch && !options.batch_first();
  std::vector<Tensor> parts;
  if (in_proj_weight.defined() && query.is_same(key) && key.is_same(value)) {
    parts = tenon::linear(query, in_proj_weight, in_proj_bias).chunk(3, -1);
  } else {
    const auto weights = in_proj_weight.defined()
                             ? in_proj_weight.chunk(3)
                             : std::vector{q_proj_weight, k_proj_weight, v_proj_weight};
    const auto biases = in_proj_bias.defined() ? in_proj_bias.chunk(3) : std::vector<Tensor>(3);
    for (const Tensor& input : {query, key, value})
      parts.push_back(tenon::linear(input, weights[parts.size()], biases[parts.size()]));
  }
  const auto in_heads = [&](const Tensor& x) {
    return x.unflatten(-1, {options.num_heads(), -1}).transpose(1, 2);
  };
  for (Tensor& part : parts)
    part = in_heads(!has_batch ? part.unsqueeze(0) : is_swapped ? part.transpose(0, 1) : part);
  const Tensor& q = parts[0];
  Tensor bias = joined_masks(q, attn_mask, key_padding_mask);
  const auto append = [&](const Tensor& further_key, const Tensor& further_value) {
    for (const int i : {1, 2})
      parts[i] = tenon::cat({parts[i], in_heads(i == 1 ? further_key : further_value)
                                           .expand({q.size(0), -1, -1, -1})
                                           .to(q.scalar_type())},
                            2);
    if (bias.defined()) bias = tenon::constant_pad_nd(bias, {0, 1});
  };
  if (bias_k.defined()) append(bias_k, bias_v);
  if (options.add_zero_attn())
    append(q.new_zeros({1, 1, options.embed_dim()}), q.new_zeros({1, 1, options.embed_dim()}));

  const double dropout = is_training() ? options.dropout() : 0;
  Tensor heads, weights;
  if (need_weights) {
    const Tensor scores = (q / std::sqrt(q.size(3))).matmul(parts[1].mT());
    weights = tenon::dropout((bias.defined() ? scores + bias : scores).softmax(-1), dropout,
                             /*train=*/true);
    heads = weights.matmul(parts[2]);
    if (average_attn_weights) weights = weights.mean(1);
  } else {
    heads = tenon::scaled_dot_product_attention(q, parts[1], parts[2], bias, dropout);
  }
  const Tensor output =
      out_proj((is_swapped ? heads.permute({2, 0, 1, 3}) : heads.transpose(1, 2)).flatten(2));
  if (has_batch) return {output, weights};
  return {output.squeeze(0), need_weights ? weights.squeeze(0) : weights};
}

TransformerActivation::TransformerActivation(Choice choice)
    : function_([choice](const Tensor& x) { return choice == kReLU ? x.relu() : tenon::gelu(x); }) {
  TENON_CHECK(choice == kReLU || choice == kGELU,
              "expected the activation kReLU or kGELU, or a function");
}

void TransformerEncoderLayerImpl::reset() {
  self_attn = register_module("self_attn", new_attention(options));
  register_feed_forward(*this);
}

Tensor TransformerEncoderLayerImpl::forward(const Tensor& src, const Tensor& src_mask,
                                            const Tensor& src_key_padding_mask) {
  return fed_forward(*this, norm2,
                     attended(*this, self_attn, norm1, src, {}, src_mask, src_key_padding_mask));
}

void TransformerDecoderLayerImpl::reset() {
  self_attn = register_module("self_attn", new_attention(options));
  multihead_attn = register_module("multihead_attn", new_attention(options));
  register_feed_forward(*this);
  norm3 = register_module("norm3", new_norm(options.d_model()));
}

Tensor TransformerDecoderLayerImpl::forward(const Tensor& tgt, const Tensor& memory,
                                            const Tensor& tgt_mask, const Tensor& memory_mask,
                                            const Tensor& tgt_key_padding_mask,
                                            const Tensor& memory_key_padding_mask) {
  const Tensor x = attended(*this, self_attn, norm1, tgt, {}, tgt_mask, tgt_key_padding_mask);
  return fed_forward(
      *this, norm3,
      attended(*this, multihead_attn, norm2, x, memory, memory_mask, memory_key_padding_mask));
}

void TransformerEncoderImpl::reset() { register_stack(*this, *options.encoder_layer()); }

Tensor TransformerEncoderImpl::forward(const Tensor& src, const Tensor& src_mask,
                                       const Tensor& src_key_padding_mask) {
  Tensor x = src;
  for (size_t i = 0; i < layers->size(); ++i)
    x = layers->at<TransformerEncoderLayerImpl>(i).forward(x, src_mask, src_key_padding_mask);
  return norm.is_empty() ? x : norm.forward(x);
}

void TransformerDecoderImpl::reset() { register_stack(*this, *options.decoder_layer()); }

Tensor TransformerDecoderImpl::forward(const Tensor& tgt, const Tensor& memory,
                                       const Tensor& tgt_mask, const Tensor& memory_mask,
                                       const Tensor& tgt_key_padding_mask,
                                       const Tensor& memory_key_padding_mask) {
  Tensor x = tgt;
  for (size_t i = 0; i < layers->size(); ++i)
    x = layers->at<TransformerDecoderLayerImpl>(i).forward(
        x, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask);
  return norm.is_empty() ? x : norm.forward(x);
}

void TransformerImpl::reset() {
  const auto layer = TransformerEncoderLayerOptions(options.d_model(), options.nhead())
                         .dim_feedforward(options.dim_feedforward())
                         .dropout(options.dropout())
                         .activation(options.activation())
                         .batch_first(options.batch_first())
                         .norm_first(options.norm_first());
  const AnyModule last(new_norm(options.d_model()));
  encoder = !options.custom_encoder().is_empty()
                ? options.custom_encoder().clone()
                : AnyModule(TransformerEncoder(
                      TransformerEncoderOptions(layer, options.num_encoder_layers()).norm(last)));
  decoder = !options.custom_decoder().is_empty()
                ? options.custom_decoder().clone()
                : AnyModule(TransformerDecoder(
                      TransformerDecoderOptions(layer, options.num_decoder_layers()).norm(last)));
  register_module("encoder", encoder.ptr());
  register_module("decoder", decoder.ptr());
  reset_parameters();
}

void TransformerImpl::reset_parameters() {
  for (const Tensor& parameter : parameters()) {
    if (parameter.dim() > 1) init::xavier_uniform_(parameter);
  }
}

Tensor TransformerImpl::forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask,
                                const Tensor& tgt_mask, const Tensor& memory_mask,
                                const Tensor& src_key_padding_mask,
                                const Tensor& tgt_key_padding_mask,
                                const Tensor& memory_key_padding_mask) {
  return decoder.forward(tgt, encoder.forward(src, src_mask, src_key_padding_mask), tgt_mask,
                         memory_mask, tgt_key_padding_mask, memory_key_padding_mask);
}

Tensor TransformerImpl::generate_square_subsequent_mask(int64_t size) {
  return tenon::full({size, size}, -HUGE_VAL).triu_(1);
}

}  // namespace tenon::nn
