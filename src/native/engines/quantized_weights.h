// Making, packing and expanding quantised weights.
#pragma once

#include "core/problems/quantized_weight.h"
#include "native/engines/each.h"
#include "native/portable/quantized.h"

namespace tenon::native {

kernel::Encoding encoding_of(const QuantizedWeight& weight);

/// The scales must be float32, or of the dtype that the kernel runs in.
kernel::QuantizedMatrix describe(Each& each, const QuantizedWeight& weight);

/// Whether a kernel may read this many values at once, which is a power of two up to 32.
bool has_whole_vectors(const QuantizedWeight& weight, int64_t width);

/// Fills a matrix with dense rows with the weight's rows from `first_row` on.
void dequantize_into(const Tensor& out, const QuantizedWeight& weight, int64_t first_row = 0);

/// These pack a uint8 matrix of values from 0 to 15.
Tensor packed_in_nibbles(const Tensor& values);
Tensor packed_in_blocks(const Tensor& values);

/// Packs bytes of two values, the first in the upper half, as QuantizedWeight::kTiles.
void pack_tiles_into(const Tensor& out, const Tensor& pairs);

/// Describes kBlocks on this CPU, as kernel::QuantizedMatrix does.
struct BlockLayout {
  int span;
  bool is_split;
};
BlockLayout block_layout();

}  // namespace tenon::native
