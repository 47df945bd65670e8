// What scan.cu shares with the host.
#pragma once

#include "native/portable/scan.h"

namespace tenon::kernel {

inline constexpr int kScanThreads = 256;
/// A thread takes kScanVectors vectors of kScanWidth consecutive elements.
inline constexpr int kScanVectors = 4, kScanWidth = 4;
inline constexpr int kScanTile = kScanThreads * kScanVectors * kScanWidth;
/// A node of the tree of totals joins 2^kScanFanBits nodes of the level below, and takes this many
/// 64-bit words.
inline constexpr int kScanFanBits = 5, kScanNodeWords = 4;

/// Describes contiguous rows. A team is the threads of a block that share a row.
struct ScanRows {
  const void* input;
  void* out;
  int64_t* indices;
  int64_t rows, length;
  int team_bits;   ///< A team has 2^team_bits threads.
  Divider tiles;   ///< This many blocks share a row.
  uint64_t* tree;  ///< With several tiles, this has `nodes` zeroed nodes for each row.
  int64_t nodes;
};

}  // namespace tenon::kernel
