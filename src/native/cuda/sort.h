// What sort.cu shares with the host.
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
  int64_t run;      ///< The runs to sort or to merge have this length, which is a power of two.
  int64_t keep;     ///< Only this many of each run's smallest items are needed.
  Divider per_row;  ///< A row has this many runs in sort_tiles, or threads in merge_runs.
};

}  // namespace tenon::kernel
