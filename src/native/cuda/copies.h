// What copies.cu shares with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kCopyThreads = 256, kCopyBatch = 4;
/// This many copies fit in the 4 KB of a kernel's parameters.
inline constexpr int kMostCopies = 64;

/// Describes copies of rows. Sizes count the kernel's units, and fit in 32 bits.
struct Copies {
  struct Rows {
    void* target;
    const void* source;
    Divider length;
    int target_pitch, source_pitch;
    int units;
    int first_block;
  };

  int count;
  Rows each[kMostCopies];
};

}  // namespace tenon::kernel
