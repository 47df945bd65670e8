// Reading quantised weights, which core/problems/quantized_weight.h describes.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

enum class Encoding : int { kPlain, kInt8, kE4m3, kE5m2, kNibbles, kTiles, kBlocks };

struct QuantizedMatrix {
  View<3> scales;  ///< They are float32 if `has_wide_scales`, and else of the kernel's type.
  const uint8_t* values;
  int64_t rows, depth;
  Divider group;
  /// For kTiles, a lane holds this many words in a row. For kBlocks, a block has this many rows.
  int span;
  bool splits_blocks;  ///< A byte pairs the two halves of a whole block, instead of neighbouring
                       ///< rows.
  bool has_wide_scales, is_grouped;

  /// Returns the word of kTiles that holds 8 of the 32 values around k, for one lane of a quad.
  /// `words` is the span.
  TENON_INLINE const uint32_t* tile_word(index_t row, index_t k, int lane, int words) const {
    const index_t word = k / 32, within = word & (words - 1);
    return reinterpret_cast<const uint32_t*>(values) + row / 8 * static_cast<index_t>(depth) +
           (word - within) * 32 + (row % 8 * 4 + lane) * words + within;
  }

  template <class T>
  TENON_INLINE float scale(index_t row, index_t of_group = 0, int or_offset = 0) const {
    return has_wide_scales ? *scales.at<float>(row, of_group, or_offset)
                           : cast<float>(*scales.at<T>(row, of_group, or_offset));
  }

  template <class T>
  TENON_INLINE const void* scale_address(index_t row) const {
    return has_wide_scales ? static_cast<const void*>(scales.at<float>(row)) : scales.at<T>(row);
  }

  /// Returns the elements from k on. With a width of 8, rows and groups must be whole vectors.
  template <class T, Encoding kEncoding, int kWidth>
  TENON_INLINE Pack<float, kWidth> read(index_t row, index_t k) const {
    Pack<float, kWidth> weights = unscaled<kEncoding, kWidth>(row, k);
    group.split(k);
    const float factor = scale<T>(row, k), offset = is_grouped ? scale<T>(row, k, 1) : 0;
    TENON_UNROLL
    for (float& weight : weights.at) weight = weight * factor + offset;
    return weights;
  }

 private:
  TENON_INLINE int in_block(index_t row, index_t k) const {
    const index_t within = row & (span - 1), first = row - within;
    const index_t half = least<index_t>(span, rows - first) / 2;
    const uint8_t* const line = values + first * static_cast<index_t>(depth) / 2 + k * half;
    if (splits_blocks && 2 * half == span)
      return within < half ? line[within] : line[within - half] >> 4;
    return line[within / 2] >> within % 2 * 4;
  }

  template <Encoding kEncoding, int kWidth>
  TENON_INLINE Pack<float, kWidth> unscaled(index_t row, index_t k) const {
    const index_t start = row * static_cast<index_t>(depth);
    if constexpr (kEncoding == Encoding::kInt8) {
      return load_as<float, kWidth>(reinterpret_cast<const int8_t*>(values) + start + k);
    } else if constexpr (kEncoding == Encoding::kE4m3) {
      return load_as<float, kWidth>(reinterpret_cast<const Float8_e4m3fn*>(values) + start + k);
    } else if constexpr (kEncoding == Encoding::kE5m2) {
      return load_as<float, kWidth>(reinterpret_cast<const Float8_e5m2*>(values) + start + k);
    } else {
      Pack<uint8_t, kWidth> bytes{};
      if constexpr (kEncoding == Encoding::kNibbles)
        bytes = load<kWidth>(values + start / 2 + k / 32 * 16 + k % 16);
      Pack<float, kWidth> weights;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        const int place = kWidth == 8 ? i : k % 8;
        const uint32_t bits =
            kEncoding == Encoding::kNibbles ? bytes.at[i] >> (k & 16) / 4
            : kEncoding == Encoding::kTiles
                ? *tile_word(row, k, place / 2, span) >> ((k & 24) / 2 + place % 2 * 16)
                : in_block(row, k + i);
        weights.at[i] = static_cast<float>(static_cast<int>(bits & 15) - 8);
      }
      return weights;
    }
  }
};

struct QuantizedVariant {
  Encoding encoding;
  int width;
};

/// Runs over [the rows of `out`, depth / width].
struct Dequantize {
  TENON_PORTABLE_KERNEL(Dequantize, 2, kFloatingDtypes);
  using Variant = QuantizedVariant;
  static constexpr Variant kVariants[] = {{Encoding::kInt8, 1},  {Encoding::kE4m3, 1},
                                          {Encoding::kE5m2, 1},  {Encoding::kNibbles, 8},
                                          {Encoding::kTiles, 8}, {Encoding::kBlocks, 8}};
  View<2> out;
  QuantizedMatrix weight;
  int64_t first_row;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    const index_t k = at[1] * kVariant.width;
    store_as(out.at<T>(at[0], k), weight.read<T, kVariant.encoding, kVariant.width>(
                                      static_cast<index_t>(first_row) + at[0], k));
  }
};

/// Computes input * weight^T + bias without tensor cores. It runs over [the weight's rows, the
/// input's rows / kRows, lanes].
struct QuantizedDots {
  TENON_PORTABLE_KERNEL(QuantizedDots, 3, kFloatingDtypes);
  struct Variant {
    Encoding encoding;
    int width, rows;
  };
  View<2> out, input;
  View<1> bias;
  QuantizedMatrix weight;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width, kRows = kVariant.rows;
    const index_t top = at[1] * kRows;
    Acc<T> sums[kRows] = {};
    TENON_UNROLL_TWICE
    for (index_t k = at[2] * kWidth; k < input.size(1); k += kEachLanes * kWidth) {
      const Pack<float, kWidth> weights = weight.read<T, kVariant.encoding, kWidth>(at[0], k);
      TENON_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const auto x = load_as<Acc<T>, kWidth>(input.at<T>(least(top + row, input.size(0) - 1), k));
        TENON_UNROLL
        for (int i = 0; i < kWidth; ++i) sums[row] += x.at[i] * weights.at[i];
      }
    }
    const Acc<T> added = bias.data != nullptr ? widen(*bias.at<T>(at[0])) : 0;
    TENON_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Acc<T> total = sum_over_lanes(sums[row]) + added;
      if (at[2] == 0 && top + row < out.size(0)) *out.at<T>(top + row, at[0]) = cast<T>(total);
    }
  }
};

/// Packs bytes of two values, the first in the upper half, as kTiles. It runs over [the rows of
/// all the tiles, depth / 32].
struct PackTiles {
  TENON_PORTABLE_KERNEL(PackTiles, 2, dtype_set(kByte));
  View<4> tiles;
  View<2> pairs;  ///< It is contiguous and aligned.

  // A lane's word holds the values 0, 8, 16 and 24 of 32 from its own first on, and then the four
  // after those.
  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const Pack<T, 16> bytes =
        at[0] < pairs.size(0) ? load<16>(pairs.at<T>(at[0], 16 * at[1])) : filled<16>(T(0));
    const index_t words = tiles.size(3);
    TENON_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      uint32_t word = 0;
      TENON_UNROLL
      for (int i = 0; i < 4; ++i) {
        const uint32_t pair = bytes.at[4 * i + lane];
        word |= (pair >> 4 | (pair & 15) << 16) << 4 * i;
      }
      *tiles.at<uint32_t>(at[0] / 8, at[1] / words, at[0] % 8 * 4 + lane, at[1] % words) = word;
    }
  }
};

/// Copies each window of a channels-last image of bytes to a row. It runs over [batch, height,
/// width, the window's height, its width, channels / width].
struct GatherWindows {
  TENON_PORTABLE_KERNEL(GatherWindows, 6, dtype_set(kByte));
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {16}};
  View<6> rows;
  View<4> image;
  int64_t stride[2], padding[2], dilation[2];
  uint8_t outside;
  uint8_t flipped;  ///< These bits of each byte are inverted.

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    const auto place = [&](int dim) {
      return static_cast<index_t>(at[1 + dim] * stride[dim] - padding[dim] +
                                  at[3 + dim] * dilation[dim]);
    };
    const index_t y = place(0), x = place(1), channel = at[5] * kWidth;
    const bool is_inside = y >= 0 && y < image.size(2) && x >= 0 && x < image.size(3);
    Pack<T, kWidth> bytes =
        is_inside ? load<kWidth>(image.at<T>(at[0], channel, y, x)) : filled<kWidth>(T(outside));
    TENON_UNROLL
    for (T& byte : bytes.at) byte ^= flipped;
    store(rows.at<T>(at[0], at[1], at[2], at[3], at[4], channel), bytes);
  }
};

}  // namespace tenon::kernel
