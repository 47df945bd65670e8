// What optimizer.cu shares with the host.
#pragma once

#include "native/portable/optimizer_rules.h"

namespace tenon::kernel {

inline constexpr int kUpdateThreads = 256;
/// A block takes this many elements of one tensor.
inline constexpr int kUpdateChunk = 8192;
/// This many tensors fit in the 32 KB of a kernel's parameters.
inline constexpr int kMostUpdates = 256;

template <int kCapacity>
struct UpdateLaunch {
  UpdateSettings settings;
  const double* rate;
  int count;
  int first_blocks[kCapacity];
  UpdatedArrays arrays[kCapacity];
};

}  // namespace tenon::kernel
