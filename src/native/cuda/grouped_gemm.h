// What grouped_gemm.cu shares with the host.
#pragma once

#include "native/portable/indexed.h"

namespace tenon::kernel {

/// A block computes a tile of the result, from steps of 64 along the depth.
inline constexpr int kGroupTileRows = 128, kGroupTileColumns = 256, kGroupStep = 64;
inline constexpr int kGroupThreads = 256, kGroupStages = 4;
inline constexpr int kGroupStageBytes = (kGroupTileRows + kGroupTileColumns) * kGroupStep * 2;
/// This has room to align the stages.
inline constexpr int kGroupSharedBytes = kGroupStages * kGroupStageBytes + 1024;

/// Every matrix has dense, aligned rows of 16-bit floats.
struct GroupedGemm {
  View<2> a;     ///< It is [rows, depth].
  View<3> b;     ///< It is [groups, columns, depth].
  View<2> out;   ///< It is [rows, columns].
  Indices ends;  ///< These say where each group's rows end. Only read() and the reporter are used.
  Divider column_tiles;
};

}  // namespace tenon::kernel
