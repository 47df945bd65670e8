// Tables of vectors. Their gradients are dense, even with the option `sparse`.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

struct EmbeddingOptions {
  EmbeddingOptions(int64_t num_embeddings, int64_t embedding_dim)
      : num_embeddings_(num_embeddings), embedding_dim_(embedding_dim) {}

  TENON_OPTION(int64_t, num_embeddings);
  TENON_OPTION(int64_t, embedding_dim);
  TENON_OPTION(std::optional<double>, max_norm);
  TENON_OPTION(double, norm_type) = 2;
  TENON_OPTION(bool, scale_grad_by_freq) = false;
  TENON_OPTION(bool, sparse) = false;
  TENON_OPTION(std::optional<int64_t>, padding_idx);
  TENON_OPTION(Tensor, _weight);
};

struct EmbeddingFromPretrainedOptions {
  TENON_OPTION(bool, freeze) = true;
  TENON_OPTION(std::optional<double>, max_norm);
  TENON_OPTION(double, norm_type) = 2;
  TENON_OPTION(bool, scale_grad_by_freq) = false;
  TENON_OPTION(bool, sparse) = false;
  TENON_OPTION(std::optional<int64_t>, padding_idx);
};

struct EmbeddingBagOptions {
  EmbeddingBagOptions(int64_t num_embeddings, int64_t embedding_dim)
      : num_embeddings_(num_embeddings), embedding_dim_(embedding_dim) {}

  TENON_OPTION(int64_t, num_embeddings);
  TENON_OPTION(int64_t, embedding_dim);
  TENON_OPTION(std::optional<double>, max_norm);
  TENON_OPTION(double, norm_type) = 2;
  TENON_OPTION(bool, scale_grad_by_freq) = false;
  TENON_OPTION(bool, sparse) = false;
  TENON_OPTION(std::optional<int64_t>, padding_idx);
  TENON_OPTION(Choice, mode) = kMean;
  TENON_OPTION(bool, include_last_offset) = false;
  TENON_OPTION(Tensor, _weight);
};

namespace functional {

using tenon::one_hot;

struct EmbeddingFuncOptions {
  TENON_OPTION(std::optional<double>, max_norm);
  TENON_OPTION(double, norm_type) = 2;
  TENON_OPTION(bool, scale_grad_by_freq) = false;
  TENON_OPTION(bool, sparse) = false;
  TENON_OPTION(std::optional<int64_t>, padding_idx);
};
TENON_API Tensor embedding(const Tensor& input, const Tensor& weight,
                           const EmbeddingFuncOptions& options = {});

struct EmbeddingBagFuncOptions {
  TENON_OPTION(Tensor, offsets);
  TENON_OPTION(Tensor, per_sample_weights);
  TENON_OPTION(std::optional<double>, max_norm);
  TENON_OPTION(double, norm_type) = 2;
  TENON_OPTION(bool, scale_grad_by_freq) = false;
  TENON_OPTION(bool, sparse) = false;
  TENON_OPTION(std::optional<int64_t>, padding_idx);
  TENON_OPTION(Choice, mode) = kMean;
  TENON_OPTION(bool, include_last_offset) = false;
};
TENON_API Tensor embedding_bag(const Tensor& input, const Tensor& weight,
                               const EmbeddingBagFuncOptions& options = {});

}  // namespace functional

class TENON_API EmbeddingImpl : public Cloneable<EmbeddingImpl> {
 public:
  EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim)
      : EmbeddingImpl(EmbeddingOptions(num_embeddings, embedding_dim)) {}
  explicit EmbeddingImpl(EmbeddingOptions given) : options(std::move(given)) {
    EmbeddingImpl::reset();
  }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input);

  EmbeddingOptions options;
  Tensor weight;
};

class TENON_API Embedding : public ModuleHolder<EmbeddingImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  static Embedding from_pretrained(const Tensor& embeddings,
                                   const EmbeddingFromPretrainedOptions& options = {});
};

class TENON_API EmbeddingBagImpl : public Cloneable<EmbeddingBagImpl> {
 public:
  EmbeddingBagImpl(int64_t num_embeddings, int64_t embedding_dim)
      : EmbeddingBagImpl(EmbeddingBagOptions(num_embeddings, embedding_dim)) {}
  explicit EmbeddingBagImpl(EmbeddingBagOptions given) : options(std::move(given)) {
    EmbeddingBagImpl::reset();
  }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input, const Tensor& offsets = {},
                 const Tensor& per_sample_weights = {});

  EmbeddingBagOptions options;
  Tensor weight;
};
TENON_MODULE(EmbeddingBag);

}  // namespace tenon::nn
