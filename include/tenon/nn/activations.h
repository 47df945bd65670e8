// Activation functions, and their layers.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

struct ELUOptions {
  TENON_OPTION(double, alpha) = 1;
  TENON_OPTION(bool, inplace) = false;
};

struct SELUOptions {
  SELUOptions() = default;
  SELUOptions(bool inplace) : inplace_(inplace) {}

  TENON_OPTION(bool, inplace) = false;
};

struct CELUOptions {
  TENON_OPTION(double, alpha) = 1;
  TENON_OPTION(bool, inplace) = false;
};

struct ReLUOptions {
  ReLUOptions() = default;
  ReLUOptions(bool inplace) : inplace_(inplace) {}

  TENON_OPTION(bool, inplace) = false;
};

struct ReLU6Options {
  ReLU6Options() = default;
  ReLU6Options(bool inplace) : inplace_(inplace) {}

  TENON_OPTION(bool, inplace) = false;
};

struct LeakyReLUOptions {
  TENON_OPTION(double, negative_slope) = 1e-2;
  TENON_OPTION(bool, inplace) = false;
};

struct HardtanhOptions {
  TENON_OPTION(double, min_val) = -1;
  TENON_OPTION(double, max_val) = 1;
  TENON_OPTION(bool, inplace) = false;
};

struct ThresholdOptions {
  ThresholdOptions(double threshold, double value) : threshold_(threshold), value_(value) {}

  TENON_OPTION(double, threshold);
  TENON_OPTION(double, value);
  TENON_OPTION(bool, inplace) = false;
};

struct GLUOptions {
  GLUOptions() = default;
  GLUOptions(int64_t dim) : dim_(dim) {}

  TENON_OPTION(int64_t, dim) = -1;
};

struct GELUOptions {
  TENON_OPTION(std::string, approximate) = "none";
};

struct HardshrinkOptions {
  HardshrinkOptions() = default;
  HardshrinkOptions(double lambda) : lambda_(lambda) {}

  TENON_OPTION(double, lambda) = 0.5;
};

struct SoftshrinkOptions {
  SoftshrinkOptions() = default;
  SoftshrinkOptions(double lambda) : lambda_(lambda) {}

  TENON_OPTION(double, lambda) = 0.5;
};

struct SoftplusOptions {
  TENON_OPTION(double, beta) = 1;
  TENON_OPTION(double, threshold) = 20;
};

struct SoftmaxOptions {
  SoftmaxOptions(int64_t dim) : dim_(dim) {}

  TENON_OPTION(int64_t, dim);
  TENON_OPTION(std::optional<ScalarType>, dtype);
};
using SoftminOptions = SoftmaxOptions;
using LogSoftmaxOptions = SoftmaxOptions;

struct PReLUOptions {
  TENON_OPTION(int64_t, num_parameters) = 1;
  TENON_OPTION(double, init) = 0.25;
};

struct RReLUOptions {
  TENON_OPTION(double, lower) = 1. / 8;
  TENON_OPTION(double, upper) = 1. / 3;
  TENON_OPTION(bool, training) = false;
  TENON_OPTION(bool, inplace) = false;
};

namespace functional {

using ELUFuncOptions = ELUOptions;
inline Tensor elu(const Tensor& input, const ELUOptions& options = {}) {
  return options.inplace() ? tenon::elu_(input, options.alpha())
                           : tenon::elu(input, options.alpha());
}

using SELUFuncOptions = SELUOptions;
inline Tensor selu(const Tensor& input, const SELUOptions& options = {}) {
  return options.inplace() ? tenon::selu_(input) : tenon::selu(input);
}

using CELUFuncOptions = CELUOptions;
inline Tensor celu(const Tensor& input, const CELUOptions& options = {}) {
  return options.inplace() ? tenon::celu_(input, options.alpha())
                           : tenon::celu(input, options.alpha());
}

using ReLUFuncOptions = ReLUOptions;
inline Tensor relu(const Tensor& input, const ReLUOptions& options = {}) {
  return options.inplace() ? tenon::relu_(input) : tenon::relu(input);
}

using ReLU6FuncOptions = ReLU6Options;
inline Tensor relu6(const Tensor& input, const ReLU6Options& options = {}) {
  return options.inplace() ? tenon::relu6_(input) : tenon::relu6(input);
}

using LeakyReLUFuncOptions = LeakyReLUOptions;
inline Tensor leaky_relu(const Tensor& input, const LeakyReLUOptions& options = {}) {
  return options.inplace() ? tenon::leaky_relu_(input, options.negative_slope())
                           : tenon::leaky_relu(input, options.negative_slope());
}

using HardtanhFuncOptions = HardtanhOptions;
inline Tensor hardtanh(const Tensor& input, const HardtanhOptions& options = {}) {
  return options.inplace() ? tenon::hardtanh_(input, options.min_val(), options.max_val())
                           : tenon::hardtanh(input, options.min_val(), options.max_val());
}

using ThresholdFuncOptions = ThresholdOptions;
inline Tensor threshold(const Tensor& input, const ThresholdOptions& options) {
  return options.inplace() ? tenon::threshold_(input, options.threshold(), options.value())
                           : tenon::threshold(input, options.threshold(), options.value());
}

using GLUFuncOptions = GLUOptions;
inline Tensor glu(const Tensor& input, const GLUOptions& options = {}) {
  return tenon::glu(input, options.dim());
}

using GELUFuncOptions = GELUOptions;
inline Tensor gelu(const Tensor& input, const GELUOptions& options = {}) {
  return tenon::gelu(input, options.approximate());
}

using HardshrinkFuncOptions = HardshrinkOptions;
inline Tensor hardshrink(const Tensor& input, const HardshrinkOptions& options = {}) {
  return tenon::hardshrink(input, options.lambda());
}

using SoftshrinkFuncOptions = SoftshrinkOptions;
inline Tensor softshrink(const Tensor& input, const SoftshrinkOptions& options = {}) {
  return tenon::softshrink(input, options.lambda());
}

using SoftplusFuncOptions = SoftplusOptions;
inline Tensor softplus(const Tensor& input, const SoftplusOptions& options = {}) {
  return tenon::softplus(input, options.beta(), options.threshold());
}

using SoftmaxFuncOptions = SoftmaxOptions;
using SoftminFuncOptions = SoftminOptions;
using LogSoftmaxFuncOptions = LogSoftmaxOptions;
using RReLUFuncOptions = RReLUOptions;
inline Tensor softmax(const Tensor& input, const SoftmaxOptions& options) {
  return input.softmax(options.dim(), options.dtype());
}
inline Tensor softmin(const Tensor& input, const SoftmaxOptions& options) {
  return input.neg().softmax(options.dim(), options.dtype());
}
inline Tensor log_softmax(const Tensor& input, const SoftmaxOptions& options) {
  return input.log_softmax(options.dim(), options.dtype());
}
inline Tensor rrelu(const Tensor& input, const RReLUOptions& options = {}) {
  const Tensor result = tenon::rrelu(input, options.lower(), options.upper(), options.training());
  return options.inplace() ? input.copy_(result) : result;
}

using tenon::hardsigmoid, tenon::hardswish, tenon::mish, tenon::prelu, tenon::silu;
inline Tensor logsigmoid(const Tensor& input) { return tenon::log_sigmoid(input); }
inline Tensor softsign(const Tensor& input) { return input.div(input.abs().add(1)); }
inline Tensor tanhshrink(const Tensor& input) { return input.sub(input.tanh()); }

struct GumbelSoftmaxFuncOptions {
  TENON_OPTION(double, tau) = 1;
  TENON_OPTION(bool, hard) = false;
  TENON_OPTION(int64_t, dim) = -1;
};
TENON_API Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options = {});

}  // namespace functional

TENON_LAYER(ELU, ELUOptions, (const Tensor& input), functional::elu(input, options));
TENON_LAYER(SELU, SELUOptions, (const Tensor& input), functional::selu(input, options));
TENON_LAYER(CELU, CELUOptions, (const Tensor& input), functional::celu(input, options));
TENON_LAYER(ReLU, ReLUOptions, (const Tensor& input), functional::relu(input, options));
TENON_LAYER(ReLU6, ReLU6Options, (const Tensor& input), functional::relu6(input, options));
TENON_LAYER(LeakyReLU, LeakyReLUOptions, (const Tensor& input),
            functional::leaky_relu(input, options));
TENON_LAYER(Hardtanh, HardtanhOptions, (const Tensor& input), functional::hardtanh(input, options));
TENON_LAYER(Threshold, ThresholdOptions, (const Tensor& input),
            functional::threshold(input, options));
TENON_LAYER(GLU, GLUOptions, (const Tensor& input), functional::glu(input, options));
TENON_LAYER(GELU, GELUOptions, (const Tensor& input), functional::gelu(input, options));
TENON_LAYER(Hardshrink, HardshrinkOptions, (const Tensor& input),
            functional::hardshrink(input, options));
TENON_LAYER(Softshrink, SoftshrinkOptions, (const Tensor& input),
            functional::softshrink(input, options));
TENON_LAYER(Softplus, SoftplusOptions, (const Tensor& input), functional::softplus(input, options));
TENON_LAYER(Softmax, SoftmaxOptions, (const Tensor& input), functional::softmax(input, options));
TENON_LAYER(Softmin, SoftmaxOptions, (const Tensor& input), functional::softmin(input, options));
TENON_LAYER(LogSoftmax, SoftmaxOptions, (const Tensor& input),
            functional::log_softmax(input, options));
TENON_LAYER(RReLU, RReLUOptions, (const Tensor& input),
            functional::rrelu(input, RReLUOptions(options).training(is_training())));

#define TENON_ACTIVATION(Name, expression)                     \
  struct Name##Impl : PlainLayer<Name##Impl> {                 \
    Tensor forward(const Tensor& input) { return expression; } \
  };                                                           \
  TENON_MODULE(Name)
TENON_ACTIVATION(Identity, input);
TENON_ACTIVATION(Sigmoid, input.sigmoid());
TENON_ACTIVATION(Tanh, input.tanh());
TENON_ACTIVATION(SiLU, tenon::silu(input));
TENON_ACTIVATION(Mish, tenon::mish(input));
TENON_ACTIVATION(LogSigmoid, tenon::log_sigmoid(input));
TENON_ACTIVATION(Softsign, functional::softsign(input));
TENON_ACTIVATION(Tanhshrink, functional::tanhshrink(input));
TENON_ACTIVATION(Softmax2d, input.softmax(-3));
#undef TENON_ACTIVATION

class TENON_API PReLUImpl : public Cloneable<PReLUImpl> {
 public:
  explicit PReLUImpl(const PReLUOptions& given = {}) : options(given) { PReLUImpl::reset(); }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input) { return tenon::prelu(input, weight); }

  PReLUOptions options;
  Tensor weight;
};
TENON_MODULE(PReLU);

}  // namespace tenon::nn
