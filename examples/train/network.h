// A small spatial-transformer network, with a backward pass written out by hand.
#pragma once

#include <tenon/tenon.h>

#include <map>
#include <string>

using Tensors = std::map<std::string, tenon::Tensor>;

inline constexpr int64_t kSide = 16;
inline constexpr int64_t kClasses = 4;

/// Returns random parameters, with a transform that starts near the identity.
Tensors initial_parameters(tenon::TensorOptions options);

/// Returns the mean cross-entropy for images [N, 1, kSide, kSide], and fills a gradient for each
/// parameter.
tenon::Tensor loss_and_gradients(const Tensors& parameters, const tenon::Tensor& images,
                                 const tenon::Tensor& labels, Tensors& gradients);
