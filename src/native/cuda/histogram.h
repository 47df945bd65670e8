// What histogram.cu shares with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kHistogramThreads = 512;
inline constexpr int kHistogramBytes = 32 << 10;

struct Histogram {
  /// Holds one end of the range of floating values, as an address or else as a number.
  struct Limit {
    const void* address;
    double number;
  };

  const void* values;
  const void* weights;
  void* totals;
  int64_t count, bins;
  int copies;  ///< A block keeps this many of each bin in shared memory. It is 0 or a power of two.
  Limit low, high;
};

}  // namespace tenon::kernel
