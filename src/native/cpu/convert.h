// Moving runs of elements between dtypes, which is how CPU loops widen and narrow.
#pragma once

#include "core/dtypes.h"

namespace tenon::native {

/// A block has this many elements. A few blocks of the widest type fit in the first-level cache.
inline constexpr int64_t kBlock = 512;
/// Vector code may run on to a multiple of this many elements.
inline constexpr int64_t kMaxLanes = 16;

struct alignas(64) Block {
  char bytes[kBlock * sizeof(double)];
};

/// Casts `count` elements. Strides are in elements. The two sides are the same or disjoint.
using Converter = void (*)(const void* source, int64_t source_stride, void* target,
                           int64_t target_stride, int64_t count);

Converter converter(ScalarType from, ScalarType to);

/// Writes `count` pairs of elements, each of 4 or 8 bytes, with one from `even` and one from `odd`.
void interleave(const void* even, const void* odd, int64_t itemsize, int64_t count, void* pairs);

/// The first-level cache holds a square of elements with this side.
inline constexpr int64_t kTileSide = 64;

/// Transposes at most kTileSide lines of as many elements, `pitch` elements apart, into a tile.
void transpose_tile(const char* source, int64_t pitch, int64_t lines, int64_t length,
                    size_t itemsize, char* tile);

}  // namespace tenon::native
