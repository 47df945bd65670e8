// What generated entry points use for automatic mixed precision.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::autograd {

/// Keeps autocast away from the calls that an operator makes for its own work.
class AutocastPause {
 public:
  AutocastPause() {
    if (autocast_was_used.load(std::memory_order_relaxed)) [[unlikely]]
      began_ = begin();
  }
  AutocastPause(const AutocastPause&) = delete;
  AutocastPause& operator=(const AutocastPause&) = delete;
  ~AutocastPause() {
    if (began_) [[unlikely]]
      end();
  }

  /// Whether this is the outermost pause, and the thread has autocast enabled.
  bool is_for_users_call() const { return began_; }

 private:
  static bool begin() noexcept;
  static void end() noexcept;

  bool began_ = false;
};

/// These are the keys of autocast.yaml.
enum class Precision { kLower, kFloat32, kWidest };

/// Casts the tensors of one call, and keeps the results alive.
class Casts {
 public:
  explicit Casts(Precision precision) : precision_(precision) {}

  /// Every argument must be seen before the first is cast.
  void see(const Tensor& tensor) {
    has_float32_ |= is_eligible(tensor) && tensor.dtype() == kFloat;
  }
  template <class Other>
  void see(const Other&) {}

  Tensor operator()(const Tensor& tensor) const;
  std::optional<Tensor> operator()(const std::optional<Tensor>& tensor) const;
  std::vector<Tensor> operator()(TensorList tensors) const;
  template <class Other>
  const Other& operator()(const Other& argument) const {
    return argument;
  }

 private:
  static bool is_eligible(const Tensor& tensor);

  Precision precision_;
  bool has_float32_ = false;
};

template <class Result, class... Parameters>
TENON_COLD Result call_with_casts(Precision precision, Result (*entry)(Parameters...),
                                  std::type_identity_t<Parameters>... arguments) {
  Casts casts(precision);
  (casts.see(arguments), ...);
  return entry(casts(arguments)...);
}

}  // namespace tenon::autograd
