// What compaction.cu shares with the host.
#pragma once

#include "native/portable/fault_reporter.h"

namespace tenon::kernel {

inline constexpr int kCompactThreads = 256;
inline constexpr int kCompactTile = kCompactThreads * kVectorBytes;

/// Says what is done for the true flag of rank k, which is at position p.
enum CompactMode : int {
  kWriteCoordinates,  ///< packed[dim][k] receives the coordinates of p, if it has room.
  kCompress,          ///< packed[k] = spread[p]
  kExpand,            ///< spread[p] = packed[k]
};

struct Flags {
  const uint8_t* data;  ///< These are contiguous, and aligned to kVectorBytes.
  int64_t count;
  int64_t* ends;  ///< These are the tiles' counts of true flags, and then their inclusive scan.
};

struct Compaction {
  static constexpr int kMostDims = 64;

  Flags flags;
  void* spread;
  void* packed;
  int64_t packed_count;
  FaultReporter faults;  ///< It reports that there are more true flags than packed elements.
  int rank;
  Divider sizes[kMostDims];
};

}  // namespace tenon::kernel
