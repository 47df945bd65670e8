// Attention and transformer layers.
#pragma once

#include <tenon/nn/containers.h>
#include <tenon/nn/linear.h>
#include <tenon/nn/module.h>
#include <tenon/nn/normalization.h>

namespace tenon::nn {

/// With `batch_first`, sequences are [N, L, E] instead of [L, N, E].
struct MultiheadAttentionOptions {
  MultiheadAttentionOptions(int64_t embed_dim, int64_t num_heads)
      : embed_dim_(embed_dim), num_heads_(num_heads), kdim_(embed_dim), vdim_(embed_dim) {}

  TENON_OPTION(int64_t, embed_dim);
  TENON_OPTION(int64_t, num_heads);
  TENON_OPTION(double, dropout) = 0;
  TENON_OPTION(bool, bias) = true;
  TENON_OPTION(bool, add_bias_kv) = false;
  TENON_OPTION(bool, add_zero_attn) = false;
  TENON_OPTION(int64_t, kdim);
  TENON_OPTION(int64_t, vdim);
  TENON_OPTION(bool, batch_first) = false;
};

class TENON_API MultiheadAttentionImpl : public Cloneable<MultiheadAttentionImpl> {
 public:
  MultiheadAttentionImpl(int64_t embed_dim, int64_t num_heads)
      : MultiheadAttentionImpl(MultiheadAttentionOptions(embed_dim, num_heads)) {}
  explicit MultiheadAttentionImpl(const MultiheadAttentionOptions& given) : options(given) {
    MultiheadAttentionImpl::reset();
  }

  void reset() override;
  void _reset_parameters();
  /// Returns the output and the attention weights. Without those, a fused kernel runs. A bool mask
  /// is true where attention is forbidden, and a floating one is added to the scores.
  std::tuple<Tensor, Tensor> forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                     const Tensor& key_padding_mask = {}, bool need_weights = true,
                                     const Tensor& attn_mask = {},
                                     bool average_attn_weights = true);

  MultiheadAttentionOptions options;
  Tensor in_proj_weight, in_proj_bias, bias_k, bias_v, q_proj_weight, k_proj_weight, v_proj_weight;
  Linear out_proj = nullptr;
};
TENON_MODULE(MultiheadAttention);

/// Is kReLU, kGELU or any function.
class TENON_API TransformerActivation {
 public:
  TransformerActivation(Choice choice);
  template <class Function>
  requires(!std::is_same_v<Function, TransformerActivation> &&
           std::is_invocable_r_v<Tensor, Function, const Tensor&>)  //
      TransformerActivation(Function function)
      : function_(std::move(function)) {}

  Tensor operator()(const Tensor& input) const { return function_(input); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

/// With `norm_first`, each norm comes before its block instead of after the residual sum.
struct TransformerEncoderLayerOptions {
  TransformerEncoderLayerOptions(int64_t d_model, int64_t nhead)
      : d_model_(d_model), nhead_(nhead) {}

  TENON_OPTION(int64_t, d_model);
  TENON_OPTION(int64_t, nhead);
  TENON_OPTION(int64_t, dim_feedforward) = 2048;
  TENON_OPTION(double, dropout) = 0.1;
  TENON_OPTION(TransformerActivation, activation) = kReLU;
  TENON_OPTION(bool, batch_first) = false;
  TENON_OPTION(bool, norm_first) = false;
};
using TransformerDecoderLayerOptions = TransformerEncoderLayerOptions;

class TENON_API TransformerEncoderLayerImpl : public Cloneable<TransformerEncoderLayerImpl> {
 public:
  TransformerEncoderLayerImpl(int64_t d_model, int64_t nhead)
      : TransformerEncoderLayerImpl(TransformerEncoderLayerOptions(d_model, nhead)) {}
  explicit TransformerEncoderLayerImpl(TransformerEncoderLayerOptions given)
      : options(std::move(given)) {
    TransformerEncoderLayerImpl::reset();
  }

  void reset() override;
  Tensor forward(const Tensor& src, const Tensor& src_mask = {},
                 const Tensor& src_key_padding_mask = {});

  TransformerEncoderLayerOptions options;
  MultiheadAttention self_attn = nullptr;
  Linear linear1 = nullptr, linear2 = nullptr;
  LayerNorm norm1 = nullptr, norm2 = nullptr;
};
TENON_MODULE(TransformerEncoderLayer);

class TENON_API TransformerDecoderLayerImpl : public Cloneable<TransformerDecoderLayerImpl> {
 public:
  TransformerDecoderLayerImpl(int64_t d_model, int64_t nhead)
      : TransformerDecoderLayerImpl(TransformerDecoderLayerOptions(d_model, nhead)) {}
  explicit TransformerDecoderLayerImpl(TransformerDecoderLayerOptions given)
      : options(std::move(given)) {
    TransformerDecoderLayerImpl::reset();
  }

  void reset() override;
  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {});

  TransformerDecoderLayerOptions options;
  MultiheadAttention self_attn = nullptr, multihead_attn = nullptr;
  Linear linear1 = nullptr, linear2 = nullptr;
  LayerNorm norm1 = nullptr, norm2 = nullptr, norm3 = nullptr;
};
TENON_MODULE(TransformerDecoderLayer);

/// Each layer starts as a copy of the one given.
struct TransformerEncoderOptions {
  TransformerEncoderOptions(TransformerEncoderLayer encoder_layer, int64_t num_layers)
      : encoder_layer_(std::move(encoder_layer)), num_layers_(num_layers) {}
  TransformerEncoderOptions(const TransformerEncoderLayerOptions& layer, int64_t num_layers)
      : TransformerEncoderOptions(TransformerEncoderLayer(layer), num_layers) {}

  TENON_OPTION(TransformerEncoderLayer, encoder_layer);
  TENON_OPTION(int64_t, num_layers);
  TENON_OPTION(AnyModule, norm);
};

class TENON_API TransformerEncoderImpl : public Cloneable<TransformerEncoderImpl> {
 public:
  TransformerEncoderImpl(const TransformerEncoderLayer& layer, int64_t num_layers)
      : TransformerEncoderImpl(TransformerEncoderOptions(layer, num_layers)) {}
  explicit TransformerEncoderImpl(TransformerEncoderOptions given) : options(std::move(given)) {
    TransformerEncoderImpl::reset();
  }

  void reset() override;
  Tensor forward(const Tensor& src, const Tensor& src_mask = {},
                 const Tensor& src_key_padding_mask = {});

  TransformerEncoderOptions options;
  ModuleList layers = nullptr;
  AnyModule norm;
};
TENON_MODULE(TransformerEncoder);

/// Each layer starts as a copy of the one given.
struct TransformerDecoderOptions {
  TransformerDecoderOptions(TransformerDecoderLayer decoder_layer, int64_t num_layers)
      : decoder_layer_(std::move(decoder_layer)), num_layers_(num_layers) {}
  TransformerDecoderOptions(const TransformerDecoderLayerOptions& layer, int64_t num_layers)
      : TransformerDecoderOptions(TransformerDecoderLayer(layer), num_layers) {}

  TENON_OPTION(TransformerDecoderLayer, decoder_layer);
  TENON_OPTION(int64_t, num_layers);
  TENON_OPTION(AnyModule, norm);
};

class TENON_API TransformerDecoderImpl : public Cloneable<TransformerDecoderImpl> {
 public:
  TransformerDecoderImpl(const TransformerDecoderLayer& layer, int64_t num_layers)
      : TransformerDecoderImpl(TransformerDecoderOptions(layer, num_layers)) {}
  explicit TransformerDecoderImpl(TransformerDecoderOptions given) : options(std::move(given)) {
    TransformerDecoderImpl::reset();
  }

  void reset() override;
  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {});

  TransformerDecoderOptions options;
  ModuleList layers = nullptr;
  AnyModule norm;
};
TENON_MODULE(TransformerDecoder);

struct TransformerOptions {
  TransformerOptions() = default;
  TransformerOptions(int64_t d_model, int64_t nhead) : d_model_(d_model), nhead_(nhead) {}
  TransformerOptions(int64_t d_model, int64_t nhead, int64_t num_encoder_layers,
                     int64_t num_decoder_layers)
      : d_model_(d_model),
        nhead_(nhead),
        num_encoder_layers_(num_encoder_layers),
        num_decoder_layers_(num_decoder_layers) {}

  TENON_OPTION(int64_t, d_model) = 512;
  TENON_OPTION(int64_t, nhead) = 8;
  TENON_OPTION(int64_t, num_encoder_layers) = 6;
  TENON_OPTION(int64_t, num_decoder_layers) = 6;
  TENON_OPTION(int64_t, dim_feedforward) = 2048;
  TENON_OPTION(double, dropout) = 0.1;
  TENON_OPTION(TransformerActivation, activation) = kReLU;
  TENON_OPTION(bool, batch_first) = false;
  TENON_OPTION(bool, norm_first) = false;
  TENON_OPTION(AnyModule, custom_encoder);
  TENON_OPTION(AnyModule, custom_decoder);
};

class TENON_API TransformerImpl : public Cloneable<TransformerImpl> {
 public:
  explicit TransformerImpl(TransformerOptions given) : options(std::move(given)) {
    TransformerImpl::reset();
  }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask = {},
                 const Tensor& tgt_mask = {}, const Tensor& memory_mask = {},
                 const Tensor& src_key_padding_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {});
  /// Returns a mask with minus infinity above the diagonal, and 0 elsewhere.
  static Tensor generate_square_subsequent_mask(int64_t size);

  TransformerOptions options;
  AnyModule encoder, decoder;
};
TENON_MODULE(Transformer);

}  // namespace tenon::nn
