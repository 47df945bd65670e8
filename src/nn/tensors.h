// What modules and optimisers both do with their tensors.
#pragma once

#include <unordered_set>

#include "core/tensor_impl.h"

namespace tenon::nn {

/// Returns what tells a tensor from others. Copies of one handle have the same.
inline const void* identity_of(const Tensor& tensor) { return &impl(tensor); }

inline std::vector<Tensor> distinct(std::vector<Tensor> tensors) {
  std::unordered_set<const void*> seen;
  std::erase_if(tensors,
                [&](const Tensor& each) { return !seen.insert(identity_of(each)).second; });
  return tensors;
}

inline void clear_grad(const Tensor& parameter, bool set_to_none) {
  if (!parameter.grad().defined()) return;
  set_to_none ? parameter.mutable_grad().reset() : void(parameter.grad().detach_().zero_());
}

}  // namespace tenon::nn
