// Connectionist temporal classification (Graves, Fernandez, Gomez and Schmidhuber, 2006). A target
// of S labels has 2S + 1 states, with a blank before, between and after them.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

struct CtcProblem {
  View<3> log_probs;  ///< This is [T, N, C].
  View<2> labels;     ///< This is int64 [N, S], and every label is in range.
  View<2> lengths;    ///< This is int64 [2, N], with the inputs' lengths and then the targets'.
  int64_t blank;

  TENON_INLINE index_t frames(index_t sample) const {
    return static_cast<index_t>(*lengths.at<int64_t>(0, sample));
  }
  TENON_INLINE index_t states(index_t sample) const {
    return 2 * static_cast<index_t>(*lengths.at<int64_t>(1, sample)) + 1;
  }
  TENON_INLINE int64_t label(index_t sample, index_t state) const {
    return state % 2 == 0 ? blank : *labels.at<int64_t>(sample, state / 2);
  }
};

/// Pads the targets into `labels` with blanks, and says whether each is a class. It runs over
/// [sample, S].
struct CtcLabels : CtcProblem {
  TENON_PORTABLE_KERNEL(CtcLabels, 2, dtype_set(kLong));
  View<1> targets, starts;
  View<2> is_class;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const int64_t given =
        2 * at[1] + 1 < states(at[0]) ? *targets.at<T>(*starts.at<T>(at[0]) + at[1]) : blank;
    const bool holds = given >= 0 && given < log_probs.sizes[2];
    *labels.at<T>(at[0], at[1]) = holds ? given : blank;
    *is_class.at<bool>(at[0], at[1]) = holds;
  }
};

template <class T>
TENON_INLINE T log_sum(T a, T b, T c) {
  const T largest = most(a, most(b, c));
  const T base = largest == lowest<T>() ? 0 : largest;
  return log(exp(a - base) + exp(b - base) + exp(c - base)) + base;
}

/// Computes one half of the forward-backward algorithm in log space. Alpha is the probability of
/// the frames up to a state, and beta that of the frames after it. It runs over [sample,
/// Each::team()].
struct CtcLattice : CtcProblem {
  TENON_PORTABLE_KERNEL(CtcLattice, 2, dtype_set(kFloat, kDouble));
  enum Variant : int { kAlpha, kBeta };
  static constexpr Variant kVariants[] = {kAlpha, kBeta};

  View<3> lattice;  ///< This is [N, T, 2S + 1].
  View<1> losses;   ///< Only kAlpha fills these.
  int64_t team;

  /// A thread keeps one state, and hands it to its neighbours through the team's memory. It loads
  /// each frame's probability some steps ahead.
  template <class T, bool kBackward>
  TENON_INLINE void run_one_state(index_t sample, index_t own) const {
    constexpr int kAhead = 4;
    constexpr index_t kBack = kBackward ? 1 : -1;
    T* const shared = team_memory<T, 2 * kEachThreads>();
    const index_t count = states(sample), length = frames(sample), state = least(own, count - 1);
    const index_t near = state + kBack, far = state + 2 * kBack;
    const bool moves = near >= 0 && near < count;
    const bool skips = far >= 0 && far < count && label(sample, far) != label(sample, state);
    const T* const probabilities = log_probs.at<T>(0, sample, label(sample, state));
    const auto frame_at = [&](index_t step) { return kBackward ? length - 1 - step : step; };
    const auto emitted = [&](index_t step) {
      return step < length ? probabilities[frame_at(step) * log_probs.stride(0)] : 0;
    };
    T ahead[kAhead];
    TENON_UNROLL
    for (int i = 0; i < kAhead; ++i) ahead[i] = emitted(i);
    T value = (kBackward ? count - 1 - state : state) < 2 ? 0 : lowest<T>();
    for (index_t first = 0; first < length; first += kAhead) {
      TENON_UNROLL
      for (int i = 0; i < kAhead; ++i) {
        if (first + i >= length) break;
        T* const known = shared + i % 2 * kEachThreads;
        const T with_frame = known[own] = value + ahead[i];
        ahead[i] = emitted(first + i + kAhead);
        if (own < count)
          *lattice.at<T>(sample, frame_at(first + i), own) = kBackward ? value : with_frame;
        synchronize_team();
        value = log_sum(with_frame, moves ? known[near] : lowest<T>(),
                        skips ? known[far] : lowest<T>());
      }
    }
  }

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr bool kBackward = kVariant == kBeta;
    const index_t sample = at[0];
    const index_t count = states(sample);
    const index_t length = frames(sample);
    constexpr index_t kBack = kBackward ? 1 : -1;  // This step leads to the frame just computed.
    const auto emitted = [&](index_t frame, index_t state) {
      return *log_probs.at<T>(frame, sample, label(sample, state));
    };
    const bool has_thread_for_each = !kOnHost && count <= team;
    if (has_thread_for_each) run_one_state<T, kBackward>(sample, at[1]);
    for (index_t step = 0; step < length && !has_thread_for_each; ++step) {
      const index_t frame = kBackward ? length - 1 - step : step;
      const auto known = [&](index_t state) {
        if (state < 0 || state >= count) return lowest<T>();
        return *lattice.at<T>(sample, frame + kBack, state) +
               (kBackward ? emitted(frame + kBack, state) : 0);
      };
      for (index_t state = at[1]; state < count; state += static_cast<index_t>(team)) {
        T value = (kBackward ? count - 1 - state : state) < 2 ? 0 : lowest<T>();
        if (step > 0) {
          const index_t far = state + 2 * kBack;
          const bool skips = far >= 0 && far < count && label(sample, far) != label(sample, state);
          value = log_sum(known(state), known(state + kBack), skips ? known(far) : lowest<T>());
        }
        *lattice.at<T>(sample, frame, state) = value + (kBackward ? 0 : emitted(frame, state));
      }
      synchronize_team();
    }
    if (kBackward || at[1] != 0) return;
    const auto last = [&](index_t state) {
      return state < 0 ? lowest<T>() : *lattice.at<T>(sample, length - 1, state);
    };
    // An input without frames matches only the empty target.
    const T without_frames = count == 1 ? 0 : highest<T>();
    *losses.at<T>(sample) =
        length > 0 ? -log_sum(last(count - 1), last(count - 2), lowest<T>()) : without_frames;
  }
};

/// Subtracts from each label's gradient the posterior probability that a frame emits it. It runs
/// over [frame, sample].
struct CtcOccupancy : CtcProblem {
  TENON_PORTABLE_KERNEL(CtcOccupancy, 2, dtype_set(kFloat, kDouble));
  View<3> alpha, beta, gradient;
  View<1> losses;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const index_t frame = at[0];
    const index_t sample = at[1];
    if (frame >= frames(sample)) return;
    const auto posterior = [&](index_t state) {
      return exp(*alpha.at<T>(sample, frame, state) + *beta.at<T>(sample, frame, state) +
                 *losses.at<T>(sample));
    };
    T of_blanks = posterior(0);
    for (index_t state = 1; state < states(sample); state += 2) {
      of_blanks += posterior(state + 1);
      *gradient.at<T>(frame, sample, label(sample, state)) -= posterior(state);
    }
    *gradient.at<T>(frame, sample, blank) -= of_blanks;
  }
};

}  // namespace tenon::kernel
