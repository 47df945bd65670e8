// The terms of the margin loss for rows with several labels.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Runs over [rows, classes]. A row's labels end at the first number that is not a class.
struct LabelMargins {
  TENON_PORTABLE_KERNEL(LabelMargins, 2, dtype_set(kFloat, kDouble));
  View<2> scores, labels, losses, is_label;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const T threshold = 1 + *scores.at<T>(at[0], at[1]);
    T sum = 0;
    bool is_own = false;
    for (index_t i = 0; i < scores.size(1); ++i) {
      const int64_t label = *labels.at<int64_t>(at[0], i);
      if (label < 0 || label >= scores.size(1)) break;
      is_own |= label == at[1];
      sum += most(threshold - *scores.at<T>(at[0], label), T(0));
    }
    *losses.at<T>(at[0], at[1]) = is_own ? 0 : sum;
    *is_label.at<T>(at[0], at[1]) = is_own ? 1 : 0;
  }
};

}  // namespace tenon::kernel
