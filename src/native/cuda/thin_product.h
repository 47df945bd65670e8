// What thin_product.cu shares with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kThinMostThreads = 512;
/// A block takes this many rows of the weight.
inline constexpr int kThinTile = 16;
/// A warp takes this much of the depth at a time.
inline constexpr int kThinStep = 128;

enum ThinActivation : int { kThinNone, kThinRelu, kThinGeluTanh, kThinGelu, kThinSilu };

/// native::ThinProduct describes these fields. The input, the weight and the gains have aligned
/// rows.
struct ThinProblem {
  View<2> out, input, weight;
  const void *bias, *addend, *gains;
  float eps;
  ThinActivation activation;
  bool gated;
};

}  // namespace tenon::kernel
