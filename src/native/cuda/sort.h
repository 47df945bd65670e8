// What the kernels that sort and select share with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// A radix sort or selection looks at one byte at a time.
inline constexpr int kDigits = 256;

/// Describes the sorting of contiguous rows, and the first `keep` results of each.
struct SortRows {
  const void* input;
  void* values;  ///< This may be null.
  int64_t* indices;
  int64_t rows, length, keep;
  bool descending;
};

/// Describes a step that looks at `count` elements of each row, which are all or its `candidates`.
struct SortStep {
  SortRows sort;
  const int64_t* candidates;
  int64_t count;
  const int64_t* ranks;  ///< If this is not null, each row keeps only the element of its rank.
  int run_bits;          ///< sort_short pads a row to 2^run_bits items.
  Divider parts;         ///< select_smallest divides a row into this many.
  int64_t* chosen;       ///< It writes the indices of each part's `keep` smallest elements here.
};

/// A thread of sort_short holds this many items.
inline constexpr int kNetworkItems = 8;

/// Returns the bytes of an item that holds a key and an index of these sizes.
constexpr int item_bytes(int key_bytes, int index_bytes) {
  if (key_bytes + index_bytes > 8) return 16;
  return key_bytes + index_bytes > 4 ? 8 : 4;
}

/// With at most this many tiles in a row, each block adds up the counts itself, and none are
/// scanned.
inline constexpr int kFewTiles = 32;

/// Describes one pass of the radix sort. It reads the buffers of its parity, and writes the others.
struct RadixPass {
  SortRows sort;
  /// If these are not null, they point to the input's extremes, and the passes over bytes in which
  /// no keys differ do nothing.
  const void* extremes[2];
  void* keys[2];
  void* origins[2];  ///< These hold each key's index in its row, as index_t.
  void* counts;      ///< These are [rows, kDigits, tiles] as index_t, and then their scan by rows.
  Divider tiles;
  int byte;
};

/// Returns how many keys a thread of the radix sort holds, which shared memory limits.
constexpr int radix_items(int element_bytes, int index_bytes) {
  const int fitting = 144 / ((element_bytes == 8 ? 8 : 4) + index_bytes);
  return fitting < 16 ? fitting : 16;
}

}  // namespace tenon::kernel
