// What rows.cu and computed_rows.cu share with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// A thread usually holds up to this many vectors of a row in its registers.
inline constexpr int kUsualHeld = 4;
/// At most this many threads hold a row. A longer row is streamed from memory in each pass.
inline constexpr int kMaxHoldingThreads = 512;
inline constexpr int kStreamingThreads = 1024;

/// native::Rows describes these fields.
struct RowProblem {
  const void* input;
  void* out;
  const void* weight;
  const void* bias;
  const void* addend;
  void* mean;
  void* rstd;
  int64_t rows, length;
  double eps;
};

}  // namespace tenon::kernel
