// The negative log-likelihood of each sample's class, and its gradient.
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

/// Writes each sample's weighted loss and its weight, in the compute dtype. It runs over [batch,
/// positions].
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

/// Writes the sum or the mean of the losses, and any `total_weight`. It runs over [parts,
/// Each::team()]. With several parts, each writes its two sums to `partials`, and a run with one
/// part then adds those.
struct ClassLossTotal : ClassTargets {
  TENON_PORTABLE_KERNEL(ClassLossTotal, 2, kFloatingDtypes);
  void *loss, *total_weight;
  bool averages;
  Divider positions;
  double* partials;
  int64_t part_size, parts;
  bool adds_partials;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kTeam = kOnHost ? 1 : kEachThreads, kBatch = kOnHost ? 1 : 4;
    const auto size = static_cast<index_t>(part_size);
    const index_t count =
        adds_partials ? 0 : least(scores.size(0) * scores.size(2), (at[0] + 1) * size);
    double losses = 0, all_weights = 0;
    for (index_t part = at[1]; adds_partials && part < parts; part += kTeam) {
      losses += partials[2 * part];
      all_weights += partials[2 * part + 1];
    }
    for (index_t first = at[0] * size + at[1]; first < count; first += kBatch * kTeam) {
      int64_t given[kBatch];
      index_t chosen[kBatch];
      T picked[kBatch];
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i)
        given[i] = first + i * kTeam < count ? targets.read(first + i * kTeam) : ignored_target;
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i)
        chosen[i] = given[i] == ignored_target ? -1 : targets.offset(given[i]);
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        index_t sample = first + i * kTeam;
        const index_t position = positions.size() > 1 ? positions.split(sample) : 0;
        picked[i] = chosen[i] < 0 ? T{} : *scores.at<T>(sample, chosen[i], position);
      }
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const A weight = chosen[i] < 0 ? 0 : weight_of<A>(chosen[i]);
        losses -= widen(picked[i]) * weight;
        all_weights += weight;
      }
    }
    losses = sum_over_team(losses, at[1]);
    all_weights = sum_over_team(all_weights, at[1]);
    if (at[1] != 0) return;
    if (parts > 1 && !adds_partials) {
      partials[2 * at[0]] = losses;
      partials[2 * at[0] + 1] = all_weights;
      return;
    }
    *static_cast<T*>(loss) = cast<T>(averages ? losses / all_weights : losses);
    if (total_weight != nullptr) *static_cast<T*>(total_weight) = cast<T>(all_weights);
  }
};

/// Writes each sample's gradient into `scores`, which start from zeros. It runs over [batch,
/// positions].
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
