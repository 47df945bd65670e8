#include "autograd/autocast.h"

namespace tenon::autograd {

bool AutocastPause::begin() noexcept {
  ThreadModes& modes = thread_modes();
  return (modes.cpu_autocast.is_enabled || modes.cuda_autocast.is_enabled) &&
         !std::exchange(modes.is_autocast_paused, true);
}

void AutocastPause::end() noexcept { thread_modes().is_autocast_paused = false; }

bool Casts::is_eligible(const Tensor& tensor) {
  return tensor.defined() && !tensor.is_meta() &&
         contains(dtype_set(kHalf, kBFloat16, kFloat), tensor.scalar_type()) &&
         autocast::is_autocast_enabled(tensor.device().type());
}

Tensor Casts::operator()(const Tensor& tensor) const {
  if (!is_eligible(tensor)) return tensor;
  const bool widens =
      precision_ == Precision::kFloat32 || (precision_ == Precision::kWidest && has_float32_);
  return tensor.to(widens ? kFloat : autocast::get_autocast_dtype(tensor.device().type()));
}

std::optional<Tensor> Casts::operator()(const std::optional<Tensor>& tensor) const {
  return tensor ? std::optional((*this)(*tensor)) : nullopt;
}

std::vector<Tensor> Casts::operator()(TensorList tensors) const {
  std::vector<Tensor> cast;
  for (const Tensor& tensor : tensors) cast.push_back((*this)(tensor));
  return cast;
}

}  // namespace tenon::autograd
