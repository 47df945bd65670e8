#include <tenon/functions.h>
#include <tenon/grad_mode.h>
#include <tenon/nn/utils.h>

#include <cmath>

#include "nn/tensors.h"

namespace tenon::nn::utils {
namespace {

std::vector<Tensor> grads_of(TensorList parameters) {
  std::vector<Tensor> grads;
  for (const Tensor& parameter : distinct(parameters.vec())) {
    if (parameter.grad().defined() && parameter.numel() > 0) grads.push_back(parameter.grad());
  }
  return grads;
}

Tensor joint_norm(const std::vector<Tensor>& grads, double order) {
  if (grads.empty()) return tenon::zeros({});
  std::vector<Tensor> norms;
  norms.reserve(grads.size());
  for (const Tensor& grad : grads)
    norms.push_back(
        tenon::linalg_vector_norm(grad, order, nullopt, false, compute_dtype(grad.scalar_type()))
            .to(grads[0].device()));
  return order == 0 ? tenon::stack(norms).sum()
                    : tenon::linalg_vector_norm(tenon::stack(norms), order);
}

void scale_to_at_most(const std::vector<Tensor>& grads, const Tensor& norm, double limit) {
  const Tensor factor = norm.add(1e-6).reciprocal_().mul_(limit).clamp_max_(1);
  for (const Tensor& grad : grads) grad.mul_(factor.to(grad.device()));
}

}  // namespace

Tensor clip_grads_by_norm_(TensorList parameters, double max_norm, double norm_type) {
  const NoGradGuard no_grad;
  const std::vector<Tensor> grads = grads_of(parameters);
  Tensor norm = joint_norm(grads, norm_type);
  scale_to_at_most(grads, norm, max_norm);
  return norm;
}

double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type,
                       bool error_if_nonfinite) {
  const NoGradGuard no_grad;
  const std::vector<Tensor> grads = grads_of(parameters);
  const Tensor norm = joint_norm(grads, norm_type);
  const auto value = norm.item<double>();
  TENON_CHECK(!error_if_nonfinite || std::isfinite(value),
              "clip_grad_norm_: the gradients' norm is {}", value);
  if (!(value + 1e-6 <= max_norm)) scale_to_at_most(grads, norm, max_norm);
  return value;
}

void clip_grad_value_(TensorList parameters, double limit) {
  const NoGradGuard no_grad;
  for (const Tensor& grad : grads_of(parameters)) grad.clamp_(-limit, limit);
}

Tensor parameters_to_vector(TensorList parameters) {
  std::vector<Tensor> pieces;
  for (const Tensor& parameter : parameters) pieces.push_back(parameter.flatten());
  return tenon::cat(pieces);
}

void vector_to_parameters(const Tensor& vector, TensorList parameters) {
  const NoGradGuard no_grad;
  Shape counts;
  for (const Tensor& parameter : parameters) counts.push_back(parameter.numel());
  const std::vector<Tensor> pieces = vector.split_with_sizes(counts);
  for (size_t i = 0; i < pieces.size(); ++i)
    parameters[i].copy_(pieces[i].view(parameters[i].sizes()));
}

}  // namespace tenon::nn::utils
