// What thin_product.cu shares with the host.
#pragma once

#include "native/portable/quantized.h"

namespace tenon::kernel {

inline constexpr int kThinMostThreads = 512;
/// A block takes this many rows of the weight.
inline constexpr int kThinTile = 16;
/// A warp takes this much of the depth at a time.
inline constexpr int kThinStep = 128;

constexpr int value_bits(Encoding encoding) {
  return encoding == Encoding::kPlain ? 16 : encoding < Encoding::kNibbles ? 8 : 4;
}

/// Returns the shared memory that one step of a warp takes. Grouped scales add a word to each
/// vector.
constexpr int step_bytes(Encoding encoding, bool is_grouped) {
  return kThinTile * kThinStep * value_bits(encoding) / 8 / kVectorBytes *
         (kVectorBytes + (is_grouped ? 4 : 0));
}

enum ThinActivation : int { kThinNone, kThinRelu, kThinGeluTanh, kThinGelu, kThinSilu };

/// native::ThinProduct describes these fields. The input, the weight and the gains have aligned
/// rows.
struct ThinProblem {
  View<2> out, input, weight;
  const void *bias, *addend, *gains;
  float eps;
  ThinActivation activation;
  bool gated;
  bool weight_is_constant;
  QuantizedMatrix quantized;
  Divider row_pairs;
  int waiting_tiles;  ///< A block finishes its tiles once this many have their sums.
};

}  // namespace tenon::kernel
