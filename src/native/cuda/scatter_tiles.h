// What scatter_tiles.cu shares with the host.
#pragma once

#include "native/portable/indexed.h"

namespace tenon::kernel {

inline constexpr int kScatterThreads = 512;

/// Describes contiguous values and indices [rows, length], and a contiguous result [rows,
/// indices.size]. A tile is several whole rows of the result, or a part of one.
struct ScatterTiles {
  const void* values;
  void* out;
  Indices indices;
  int64_t rows;
  Divider length;
  Divider parts;
  int tile_rows, tile_columns;
};

}  // namespace tenon::kernel
