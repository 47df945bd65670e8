// Dropout of elements or of whole channels.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

struct DropoutOptions {
  DropoutOptions() = default;
  DropoutOptions(double p) : p_(p) {}

  TENON_OPTION(double, p) = 0.5;
  TENON_OPTION(bool, inplace) = false;
};
using Dropout2dOptions = DropoutOptions;
using Dropout3dOptions = DropoutOptions;
using AlphaDropoutOptions = DropoutOptions;
using FeatureAlphaDropoutOptions = DropoutOptions;

namespace functional {

struct DropoutFuncOptions {
  TENON_OPTION(double, p) = 0.5;
  TENON_OPTION(bool, training) = true;
  TENON_OPTION(bool, inplace) = false;
};
using Dropout2dFuncOptions = DropoutFuncOptions;
using Dropout3dFuncOptions = DropoutFuncOptions;

struct AlphaDropoutFuncOptions {
  TENON_OPTION(double, p) = 0.5;
  TENON_OPTION(bool, training) = false;
  TENON_OPTION(bool, inplace) = false;
};
using FeatureAlphaDropoutFuncOptions = AlphaDropoutFuncOptions;

inline Tensor dropout(const Tensor& input, const DropoutFuncOptions& options = {}) {
  return options.inplace() ? tenon::dropout_(input, options.p(), options.training())
                           : tenon::dropout(input, options.p(), options.training());
}
inline Tensor dropout2d(const Tensor& input, const DropoutFuncOptions& options = {}) {
  return options.inplace() ? tenon::feature_dropout_(input, options.p(), options.training())
                           : tenon::feature_dropout(input, options.p(), options.training());
}
inline Tensor dropout3d(const Tensor& input, const DropoutFuncOptions& options = {}) {
  return input.dim() == 4 ? dropout2d(input.unsqueeze(0), options).squeeze(0)
                          : dropout2d(input, options);
}
inline Tensor alpha_dropout(const Tensor& input, const AlphaDropoutFuncOptions& options = {}) {
  return options.inplace() ? tenon::alpha_dropout_(input, options.p(), options.training())
                           : tenon::alpha_dropout(input, options.p(), options.training());
}
inline Tensor feature_alpha_dropout(const Tensor& input,
                                    const AlphaDropoutFuncOptions& options = {}) {
  return options.inplace() ? tenon::feature_alpha_dropout_(input, options.p(), options.training())
                           : tenon::feature_alpha_dropout(input, options.p(), options.training());
}

}  // namespace functional

TENON_LAYER(Dropout, DropoutOptions, (const Tensor& input),
            functional::dropout(input, functional::DropoutFuncOptions()
                                           .p(options.p())
                                           .training(is_training())
                                           .inplace(options.inplace())));
TENON_LAYER(Dropout2d, DropoutOptions, (const Tensor& input),
            functional::dropout2d(input, functional::DropoutFuncOptions()
                                             .p(options.p())
                                             .training(is_training())
                                             .inplace(options.inplace())));
TENON_LAYER(Dropout3d, DropoutOptions, (const Tensor& input),
            functional::dropout3d(input, functional::DropoutFuncOptions()
                                             .p(options.p())
                                             .training(is_training())
                                             .inplace(options.inplace())));
TENON_LAYER(AlphaDropout, DropoutOptions, (const Tensor& input),
            functional::alpha_dropout(input, functional::AlphaDropoutFuncOptions()
                                                 .p(options.p())
                                                 .training(is_training())
                                                 .inplace(options.inplace())));
TENON_LAYER(FeatureAlphaDropout, DropoutOptions, (const Tensor& input),
            functional::feature_alpha_dropout(input, functional::AlphaDropoutFuncOptions()
                                                         .p(options.p())
                                                         .training(is_training())
                                                         .inplace(options.inplace())));

}  // namespace tenon::nn
