// What program.cu shares with the host.
#pragma once

#include "native/cuda/pointwise.h"
#include "native/portable/random.h"

namespace tenon::kernel {

inline constexpr int kProgramThreads = 256;

/// Says how one launch divides a kernel program. A team is the threads of a block that share a row.
struct ProgramLaunch {
  int64_t rows, steps;
  int64_t team_bits;  ///< A team has 2^team_bits threads.
  /// With several parts, as many blocks share a row, and each launch runs only this pass.
  int64_t parts, pass;
  void* partials;  ///< This carries [reductions, parts, rows] results from launch to launch.
  Counters counters;
};

}  // namespace tenon::kernel
