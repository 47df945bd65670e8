// Non-maximum suppression. The boxes are rows of x1, y1, x2, y2, in falling order of their scores.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// A word has a bit for each of this many boxes.
inline constexpr int kBoxesPerWord = 64;

struct Boxes {
  View<2> corners;  ///< These are [4, boxes], with dense rows.
  double threshold;

  /// Returns which boxes of a word come after box `first` and overlap it by more than the
  /// threshold.
  template <class T>
  TENON_INLINE uint64_t overlapped_by(index_t first, index_t word) const {
    const T *left = corners.at<T>(0), *top = corners.at<T>(1), *right = corners.at<T>(2),
            *bottom = corners.at<T>(3);
    const T x1 = left[first], y1 = top[first], x2 = right[first], y2 = bottom[first];
    const index_t start = word * kBoxesPerWord,
                  end = least<index_t>(start + kBoxesPerWord, corners.size(1));
    uint64_t bits = 0;
    for (index_t i = most(start, first + 1); i < end; ++i) {
      const T shared = most(least(x2, right[i]) - most(x1, left[i]), T(0)) *
                       most(least(y2, bottom[i]) - most(y1, top[i]), T(0));
      if (shared == 0 && threshold >= 0) continue;
      const T both = (x2 - x1) * (y2 - y1) + (right[i] - left[i]) * (bottom[i] - top[i]);
      bits |= static_cast<uint64_t>(shared / (both - shared) > threshold) << (i - start);
    }
    return bits;
  }
};

/// Runs over `overlaps`, which is [boxes, words].
struct FindOverlaps {
  TENON_PORTABLE_KERNEL(FindOverlaps, 2, dtype_set(kFloat, kDouble));
  Boxes boxes;
  View<2> overlaps;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    *overlaps.at<uint64_t>(at[0], at[1]) = boxes.overlapped_by<T>(at[0], at[1]);
  }
};

/// One team takes the words in order. It settles a word's own boxes, and then marks what the kept
/// ones overlap in the later words. Without `overlaps`, it computes only those of the kept boxes.
struct SuppressBoxes {
  TENON_PORTABLE_KERNEL(SuppressBoxes, 1, dtype_set(kFloat, kDouble));
  Boxes boxes;
  View<2> overlaps;
  View<1> suppressed;  ///< It has a word for each 64 boxes, and starts as zeros.
  View<1> is_kept;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kTeam = kOnHost ? 1 : kEachThreads;
    const auto overlapped_by = [&](index_t box, index_t word) {
      return overlaps.data != nullptr ? *overlaps.at<uint64_t>(box, word)
                                      : boxes.overlapped_by<T>(box, word);
    };
    for (index_t word = 0; word < suppressed.size(0); ++word) {
      synchronize_team();
      const index_t start = word * kBoxesPerWord,
                    count = least<index_t>(kBoxesPerWord, is_kept.size(0) - start);
      uint64_t own = *suppressed.at<uint64_t>(word);
      const auto stays = [&](index_t i) { return (own >> i & 1) == 0; };
      for (index_t i = 0; i < count; ++i) own |= stays(i) ? overlapped_by(start + i, word) : 0;
      for (index_t i = at[0]; i < count; i += kTeam) *is_kept.at<bool>(start + i) = stays(i);
      for (index_t later = word + 1 + at[0]; later < suppressed.size(0); later += kTeam) {
        uint64_t bits = *suppressed.at<uint64_t>(later);
        for (index_t i = 0; i < count; ++i) bits |= stays(i) ? overlapped_by(start + i, later) : 0;
        *suppressed.at<uint64_t>(later) = bits;
      }
    }
  }
};

}  // namespace tenon::kernel
