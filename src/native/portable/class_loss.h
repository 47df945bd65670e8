// The negative log-likelihood of each sample's class, and its gradient. Both run over [batch,
// positions].
#pragma once

#include "native/portable/indexed.h"

namespace tenon::kernel {

struct ClassTargets {
  View<3> scores;   ///< These are [batch, classes, positions].
  Indices targets;  ///< These are contiguous [batch, positions], and their stride is 1.
  View<1> weights;  ///< Each class may have one, in the compute dtype.
  int64_t ignored_target;

  /// Returns the sample's class, or -1 if it is ignored.
  TENON_INLINE index_t class_of(const index_t* at) const {
    const int64_t given = targets.read(at[0] * scores.size(2) + at[1]);
    return given == ignored_target ? -1 : targets.offset(given);
  }
  template <class A>
  TENON_INLINE A weight_of(index_t chosen) const {
    return weights.data != nullptr ? *weights.at<A>(chosen) : 1;
  }
};

/// Writes each sample's weighted loss and its weight, in the compute dtype.
struct ClassLoss : ClassTargets {
  TENON_PORTABLE_KERNEL(ClassLoss, 2, kFloatingDtypes);
  View<2> losses, sample_weights;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    const index_t chosen = class_of(at);
    const A weight = chosen < 0 ? 0 : weight_of<A>(chosen);
    *losses.at<A>(at[0], at[1]) =
        chosen < 0 ? 0 : -widen(*scores.at<T>(at[0], chosen, at[1])) * weight;
    *sample_weights.at<A>(at[0], at[1]) = weight;
  }
};

/// Writes each sample's gradient into `scores`, which start from zeros.
struct ClassLossGradient : ClassTargets {
  TENON_PORTABLE_KERNEL(ClassLossGradient, 2, kFloatingDtypes);
  View<2> grad;
  const void* total_weight;  ///< A mean divides by this. Otherwise it is null.

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const index_t chosen = class_of(at);
    if (chosen < 0) return;
    const Acc<T> divisor =
        total_weight != nullptr ? widen(*static_cast<const T*>(total_weight)) : 1;
    *scores.at<T>(at[0], chosen, at[1]) =
        cast<T>(-widen(*grad.at<T>(at[0], at[1])) * weight_of<Acc<T>>(chosen) / divisor);
  }
};

}  // namespace tenon::kernel
