// What reduce.cu shares with the host.
#pragma once

#include "native/portable/reducers.h"

namespace tenon::kernel {

inline constexpr int kReduceThreads = 256;
/// A thread keeps at least this many loads in flight.
inline constexpr int kReduceUnroll = 4;

/// How the reduced elements lie in memory.
enum class ReduceLayout {
  kRows,        ///< Adjacent elements go to the same output.
  kColumns,     ///< Adjacent elements go to different outputs.
  kRaggedRows,  ///< The rows are dense, but may start and end between aligned vectors.
};

}  // namespace tenon::kernel
