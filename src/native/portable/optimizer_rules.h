// How each optimiser updates one element, in PyTorch's order of operations.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

enum class UpdateRule : int { kSgd, kAdam, kAdamW, kRmsProp };

/// A rule keeps at most this many states for an element. SGD has a momentum. Adam has the two
/// moments and AMSGrad's maximum. RMSprop has the mean square, a momentum and the mean.
inline constexpr int kMostStates = 3;

struct UpdateSettings {
  double weight_decay, eps;
  double first_decay;   ///< This is the momentum, or Adam's first beta.
  double second_decay;  ///< This is Adam's second beta, RMSprop's alpha, or SGD's dampening.
  double log_first, log_second;  ///< These are the logarithms of the two.
  bool is_nesterov;
};

/// Describes one parameter's dense arrays. The states that a rule lacks are null.
struct UpdatedArrays {
  void* value;
  const void* grad;
  void* states[kMostStates];
  int32_t* counter;  ///< It points to the number of earlier steps, and then to a 0.
  int64_t count;
};

/// Bit i of kStates says that state i exists.
template <class A, UpdateRule kRule, int kStates>
class Update {
 public:
  /// `steps` came before this one.
  TENON_INLINE Update(const UpdateSettings& settings, double rate, int steps)
      : rate_(rate),
        weight_decay_(settings.weight_decay),
        eps_(settings.eps),
        first_(settings.first_decay),
        second_(settings.second_decay),
        first_rest_(1 - settings.first_decay),
        second_rest_(1 - settings.second_decay),
        is_nesterov_(settings.is_nesterov) {
    if constexpr (kRule == UpdateRule::kSgd) {
      if (steps == 0) second_rest_ = 1;  // The first gradient is not dampened.
    } else if constexpr (kRule != UpdateRule::kRmsProp) {
      const A count = static_cast<A>(steps) + 1;
      step_size_ = rate_ / -expm1(count * static_cast<A>(settings.log_first));
      correction_ = 1 / sqrt(-expm1(count * static_cast<A>(settings.log_second)));
    }
  }

  TENON_INLINE void operator()(A& value, A grad, A& state0, A& state1, A& state2) const {
    if constexpr (kRule == UpdateRule::kAdamW) {
      value *= 1 - rate_ * weight_decay_;
    } else {
      grad = weight_decay_ != 0 ? grad + weight_decay_ * value : grad;
    }
    if constexpr (kRule == UpdateRule::kSgd) {
      if constexpr (kStates != 0) {
        state0 = first_ * state0 + second_rest_ * grad;
        grad = is_nesterov_ ? grad + first_ * state0 : state0;
      }
      value -= rate_ * grad;
    } else if constexpr (kRule == UpdateRule::kRmsProp) {
      A square = state0 = second_ * state0 + second_rest_ * grad * grad;
      if constexpr ((kStates & 4) != 0) {
        state2 = second_ * state2 + second_rest_ * grad;
        square -= state2 * state2;
      }
      grad /= sqrt(square) + eps_;
      if constexpr ((kStates & 2) != 0) grad = state1 = first_ * state1 + grad;
      value -= rate_ * grad;
    } else {
      state0 = first_ * state0 + first_rest_ * grad;
      A square = state1 = second_ * state1 + second_rest_ * grad * grad;
      if constexpr ((kStates & 4) != 0) square = state2 = state2 > square ? state2 : square;
      value -= step_size_ * (state0 / (sqrt(square) * correction_ + eps_));
    }
  }

 private:
  A rate_, weight_decay_, eps_, first_, second_, first_rest_, second_rest_;
  A step_size_ = 0, correction_ = 0;
  bool is_nesterov_;
};

}  // namespace tenon::kernel
