// Normalisation layers.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

struct BatchNormOptions {
  BatchNormOptions(int64_t num_features) : num_features_(num_features) {}

  TENON_OPTION(int64_t, num_features);
  TENON_OPTION(double, eps) = 1e-5;
  TENON_OPTION(std::optional<double>, momentum) = 0.1;
  TENON_OPTION(bool, affine) = true;
  TENON_OPTION(bool, track_running_stats) = true;
};

struct InstanceNormOptions {
  InstanceNormOptions(int64_t num_features) : num_features_(num_features) {}

  TENON_OPTION(int64_t, num_features);
  TENON_OPTION(double, eps) = 1e-5;
  TENON_OPTION(std::optional<double>, momentum) = 0.1;
  TENON_OPTION(bool, affine) = false;
  TENON_OPTION(bool, track_running_stats) = false;
};

struct LayerNormOptions {
  LayerNormOptions(std::vector<int64_t> normalized_shape)
      : normalized_shape_(std::move(normalized_shape)) {}

  TENON_OPTION(std::vector<int64_t>, normalized_shape);
  TENON_OPTION(double, eps) = 1e-5;
  TENON_OPTION(bool, elementwise_affine) = true;
};

struct RMSNormOptions {
  RMSNormOptions(std::vector<int64_t> normalized_shape)
      : normalized_shape_(std::move(normalized_shape)) {}

  TENON_OPTION(std::vector<int64_t>, normalized_shape);
  TENON_OPTION(std::optional<double>, eps);
  TENON_OPTION(bool, elementwise_affine) = true;
};

struct GroupNormOptions {
  GroupNormOptions(int64_t num_groups, int64_t num_channels)
      : num_groups_(num_groups), num_channels_(num_channels) {}

  TENON_OPTION(int64_t, num_groups);
  TENON_OPTION(int64_t, num_channels);
  TENON_OPTION(double, eps) = 1e-5;
  TENON_OPTION(bool, affine) = true;
};

struct LocalResponseNormOptions {
  LocalResponseNormOptions(int64_t size) : size_(size) {}

  TENON_OPTION(int64_t, size);
  TENON_OPTION(double, alpha) = 1e-4;
  TENON_OPTION(double, beta) = 0.75;
  TENON_OPTION(double, k) = 1;
};

namespace functional {

struct BatchNormFuncOptions {
  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Tensor, bias);
  TENON_OPTION(bool, training) = false;
  TENON_OPTION(double, momentum) = 0.1;
  TENON_OPTION(double, eps) = 1e-5;
};
TENON_API Tensor batch_norm(const Tensor& input, const Tensor& running_mean,
                            const Tensor& running_var, const BatchNormFuncOptions& options = {});

struct InstanceNormFuncOptions {
  TENON_OPTION(Tensor, running_mean);
  TENON_OPTION(Tensor, running_var);
  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Tensor, bias);
  TENON_OPTION(bool, use_input_stats) = true;
  TENON_OPTION(double, momentum) = 0.1;
  TENON_OPTION(double, eps) = 1e-5;
};
inline Tensor instance_norm(const Tensor& input, const InstanceNormFuncOptions& o = {}) {
  return tenon::instance_norm(input, o.weight(), o.bias(), o.running_mean(), o.running_var(),
                              o.use_input_stats(), o.momentum(), o.eps(), /*cudnn_enabled=*/true);
}

struct LayerNormFuncOptions {
  LayerNormFuncOptions(std::vector<int64_t> normalized_shape)
      : normalized_shape_(std::move(normalized_shape)) {}

  TENON_OPTION(std::vector<int64_t>, normalized_shape);
  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Tensor, bias);
  TENON_OPTION(double, eps) = 1e-5;
};
inline Tensor layer_norm(const Tensor& input, const LayerNormFuncOptions& o) {
  return tenon::layer_norm(input, o.normalized_shape(), o.weight(), o.bias(), o.eps());
}

struct GroupNormFuncOptions {
  GroupNormFuncOptions(int64_t num_groups) : num_groups_(num_groups) {}

  TENON_OPTION(int64_t, num_groups);
  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Tensor, bias);
  TENON_OPTION(double, eps) = 1e-5;
};
inline Tensor group_norm(const Tensor& input, const GroupNormFuncOptions& o) {
  return tenon::group_norm(input, o.num_groups(), o.weight(), o.bias(), o.eps());
}

struct NormalizeFuncOptions {
  TENON_OPTION(double, p) = 2;
  TENON_OPTION(int64_t, dim) = 1;
  TENON_OPTION(double, eps) = 1e-12;
};
inline Tensor normalize(const Tensor& input, const NormalizeFuncOptions& o = {}) {
  return tenon::normalize(input, o.p(), o.dim(), o.eps());
}

using LocalResponseNormFuncOptions = LocalResponseNormOptions;
TENON_API Tensor local_response_norm(const Tensor& input, const LocalResponseNormOptions& options);

}  // namespace functional

/// Holds the tensors of a batch norm or an instance norm. Those that its options leave out are
/// undefined.
struct TENON_API ChannelStatistics {
  void reset_running_stats();
  void reset_parameters();

  Tensor weight, bias, running_mean, running_var, num_batches_tracked;

 protected:
  void register_in(Module& module, int64_t channels, bool affine, bool tracks);
  /// `rank` counts the spatial dimensions. Without a momentum, the running statistics are plain
  /// means.
  Tensor run(const Tensor& input, int64_t rank, bool per_instance, bool is_training,
             std::optional<double> momentum, double eps) const;
};

template <size_t kRank, class Options>
class ChannelNormImpl : public Cloneable<ChannelNormImpl<kRank, Options>>,
                        public ChannelStatistics {
 public:
  explicit ChannelNormImpl(Options given) : options(given) { ChannelNormImpl::reset(); }

  void reset() override {
    register_in(*this, options.num_features(), options.affine(), options.track_running_stats());
  }
  Tensor forward(const Tensor& input) {
    return run(input, kRank, std::is_same_v<Options, InstanceNormOptions>, this->is_training(),
               options.momentum(), options.eps());
  }

  Options options;
};

#define TENON_CHANNEL_NORM(Name, rank)                            \
  using Name##rank##dOptions = Name##Options;                     \
  using Name##rank##dImpl = ChannelNormImpl<rank, Name##Options>; \
  TENON_MODULE(Name##rank##d)
TENON_CHANNEL_NORM(BatchNorm, 1);
TENON_CHANNEL_NORM(BatchNorm, 2);
TENON_CHANNEL_NORM(BatchNorm, 3);
TENON_CHANNEL_NORM(InstanceNorm, 1);
TENON_CHANNEL_NORM(InstanceNorm, 2);
TENON_CHANNEL_NORM(InstanceNorm, 3);
#undef TENON_CHANNEL_NORM

class TENON_API LayerNormImpl : public Cloneable<LayerNormImpl> {
 public:
  explicit LayerNormImpl(LayerNormOptions given) : options(std::move(given)) {
    LayerNormImpl::reset();
  }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input) {
    return tenon::layer_norm(input, options.normalized_shape(), weight, bias, options.eps());
  }

  LayerNormOptions options;
  Tensor weight, bias;
};
TENON_MODULE(LayerNorm);

class TENON_API RMSNormImpl : public Cloneable<RMSNormImpl> {
 public:
  explicit RMSNormImpl(RMSNormOptions given) : options(std::move(given)) { RMSNormImpl::reset(); }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input) {
    return tenon::rms_norm(input, options.normalized_shape(), weight, options.eps());
  }

  RMSNormOptions options;
  Tensor weight;
};
TENON_MODULE(RMSNorm);

class TENON_API GroupNormImpl : public Cloneable<GroupNormImpl> {
 public:
  GroupNormImpl(int64_t num_groups, int64_t num_channels)
      : GroupNormImpl(GroupNormOptions(num_groups, num_channels)) {}
  explicit GroupNormImpl(const GroupNormOptions& given) : options(given) { GroupNormImpl::reset(); }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input) {
    return tenon::group_norm(input, options.num_groups(), weight, bias, options.eps());
  }

  GroupNormOptions options;
  Tensor weight, bias;
};
TENON_MODULE(GroupNorm);

TENON_LAYER(LocalResponseNorm, LocalResponseNormOptions, (const Tensor& input),
            functional::local_response_norm(input, options));

}  // namespace tenon::nn
