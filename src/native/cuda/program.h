// What program.cu shares with the host.
#pragma once

#include "native/cuda/pointwise.h"
#include "native/portable/random.h"

namespace tenon::kernel {

inline constexpr int kProgramThreads = 256;

/// Says where the lanes of a thread's vector lie.
enum class LaneLayout {
  kAligned,  ///< They are neighbours, and a dense vector takes one aligned access.
  /// They are the same, but rows may start and end within a vector. The lanes outside are ignored.
  kShifted,
  /// Neighbours belong to adjacent threads instead. Each lane takes an access of its own, but those
  /// coalesce, and any size, stride and address will do.
  kSpaced,
};

/// Says how one launch divides a kernel program. A team is the threads of a block that share a row.
struct ProgramLaunch {
  int64_t rows, steps;
  int64_t team_bits;  ///< A team has 2^team_bits threads.
  /// With several parts, as many blocks share a row, and each launch runs only this pass.
  int64_t parts, pass;
  void* partials;  ///< This carries [reductions, parts, rows] results from launch to launch.
  Counters counters;
  int model;  ///< With shifted lanes, each dense tensor is aligned as this one is.
};

}  // namespace tenon::kernel
