// Initialising parameters. Each function fills its tensor without recording, and returns it.
#pragma once

#include <tenon/nn/options.h>

namespace tenon::nn::init {

TENON_API double calculate_gain(Choice nonlinearity, double slope = 0.01);
TENON_API std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor);

TENON_API Tensor constant_(const Tensor& tensor, const Scalar& value);
inline Tensor zeros_(const Tensor& tensor) { return constant_(tensor, 0); }
inline Tensor ones_(const Tensor& tensor) { return constant_(tensor, 1); }
TENON_API Tensor eye_(const Tensor& matrix);
/// Makes a convolution's weight pass its channels through.
TENON_API Tensor dirac_(const Tensor& tensor);
TENON_API Tensor uniform_(const Tensor& tensor, double low = 0, double high = 1);
TENON_API Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1);
TENON_API Tensor trunc_normal_(const Tensor& tensor, double mean = 0, double std = 1,
                               double low = -2, double high = 2);
TENON_API Tensor orthogonal_(const Tensor& tensor, double gain = 1);
TENON_API Tensor xavier_uniform_(const Tensor& tensor, double gain = 1);
TENON_API Tensor xavier_normal_(const Tensor& tensor, double gain = 1);
TENON_API Tensor kaiming_uniform_(const Tensor& tensor, double slope = 0, Choice mode = kFanIn,
                                  Choice nonlinearity = kLeakyReLU);
TENON_API Tensor kaiming_normal_(const Tensor& tensor, double slope = 0, Choice mode = kFanIn,
                                 Choice nonlinearity = kLeakyReLU);

}  // namespace tenon::nn::init
