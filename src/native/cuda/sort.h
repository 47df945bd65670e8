// The parameters of sort.cu.
#pragma once

#include "native/portable/order.h"

namespace tenon::kernel {

inline constexpr int kSortTile = 2048;
inline constexpr int kSortThreads = 512;
inline constexpr int kMergeStep = 4;

struct SortProblem {
  void* source;
  void* target;
  int64_t rows, length;
  int64_t run;      ///< A power of two: the length of the runs to sort, or to merge.
  int64_t keep;     ///< How many of each run's items are wanted.
  Divider per_row;  ///< Runs to sort, or threads that merge.
};

}  // namespace tenon::kernel
