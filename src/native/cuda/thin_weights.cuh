// How thin_product.cu loads a weight, and turns it into the tensor cores' 16-bit
// operands.
//
// A WeightStep holds a lane's share of one step, for the rows lane / 4 and lane / 4 + 8 of the
// tile, which are its two sides. That is four parts of 8 values on each side.
#pragma once

#include "native/cuda/thin_product.h"
#include "native/cuda/warp_products.cuh"

namespace tenon::kernel {

using Words = Pack<uint32_t, 4>;
inline constexpr int kThinParts = kThinStep / 32;

/// These start copies to a shared address, of zeros unless the source `exists`.
TENON_INLINE void stream_words(uint32_t target, const void* source, bool exists) {
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(target), "l"(source),
               "r"(exists ? 16 : 0)
               : "memory");
}
TENON_INLINE void stream_word(uint32_t target, const void* source, bool exists) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(target), "l"(source),
               "r"(exists ? 4 : 0)
               : "memory");
}

/// Returns a * b + c for pairs of T.
template <class T>
TENON_INLINE uint32_t multiply_add_pairs(uint32_t a, uint32_t b, uint32_t c) {
  if constexpr (kSame<T, Half>) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  } else {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  }
  return a;
}

/// Applies a scale and an offset, which are the halves of one word, to a pair.
template <class T>
TENON_INLINE uint32_t scaled(uint32_t pair, uint32_t both) {
  uint32_t scale, offset;
  asm("{.reg .b16 s, o; mov.b32 {s, o}, %2; mov.b32 %0, {s, s}; mov.b32 %1, {o, o};}"
      : "=r"(scale), "=r"(offset)
      : "r"(both));
  return multiply_add_pairs<T>(pair, scale, offset);
}

/// Returns bits & mask | base in one instruction.
TENON_INLINE uint32_t merged(uint32_t bits, uint32_t mask, uint32_t base) {
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(bits) : "r"(mask), "r"(base));
  return bits;
}

/// Converts the 4-bit values at the bottom of each half. Those bits in the mantissa of 128, or for
/// float16 of 1024, add their value to it.
template <class T>
TENON_INLINE uint32_t from_nibbles(uint32_t bits) {
  if constexpr (kSame<T, Half>)
    return multiply_add_pairs<T>(merged(bits, 0x000f000f, 0x64006400), 0x3c003c00, 0xe408e408);
  return multiply_add_pairs<T>(merged(bits, 0x000f000f, 0x43004300), 0x3f803f80, 0xc308c308);
}

/// Converts the lower or the upper two bytes of a word.
template <class T, Encoding kEncoding>
TENON_INLINE uint32_t from_bytes(uint32_t word, bool upper) {
  if constexpr (kEncoding == Encoding::kInt8) {
    // A byte's value is its lower 7 bits less its top bit, and each is added to the base
    // separately.
    const uint32_t bits = __byte_perm(word, 0, upper ? 0x4342 : 0x4140);
    constexpr uint32_t kBase = kSame<T, Half> ? 0x64006400 : 0x43004300,
                       kMinusOne = kSame<T, Half> ? 0xbc00bc00 : 0xbf80bf80;
    return multiply_add_pairs<T>(merged(bits, 0x00800080, kBase), kMinusOne,
                                 merged(bits, 0x007f007f, kBase));
  } else {
    const auto bytes = static_cast<unsigned short>(upper ? word >> 16 : word);
#if __CUDA_ARCH__ >= 890
    uint32_t halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(bytes));
    if constexpr (kSame<T, Half>) return halves;
    return packed<T>(to_float(Half{static_cast<unsigned short>(halves)}),
                     to_float(Half{static_cast<unsigned short>(halves >> 16)}));
#else
    return packed<T>(to_float(Float8_e4m3fn{static_cast<uint8_t>(bytes)}),
                     to_float(Float8_e4m3fn{static_cast<uint8_t>(bytes >> 8)}));
#endif
  }
}

template <class T, Encoding kEncoding, bool kIsGrouped>
class WeightStep {
 public:
  static constexpr int kBits = value_bits(kEncoding), kBytes = step_bytes(kEncoding, kIsGrouped);
  static constexpr int kLoads = kBits / 4, kLoadValues = 128 / kBits;
  static constexpr bool kHasRowScales = kBits == 8 && !kIsGrouped;
  /// A part's values are adjacent, or else four pairs that lie 8 apart.
  static constexpr bool kHasDenseParts = kEncoding != Encoding::kTiles;

  /// Returns where within the step a lane's part of the input starts.
  static TENON_INLINE int start_of(int part) {
    const int lane = threadIdx.x % 4, parts = kHasDenseParts ? kThinParts / kLoads : 1;
    return (part / parts * 4 + lane) * 8 * parts + part % parts * 8;
  }

  /// Starts to copy one side of the step from `first` on into a warp's kBytes of shared memory. The
  /// side has `count` rows from `top` on, and the rest read as 0, as does what lies past the depth.
  /// Each address is a term for the tile and one for the lane, which the compiler keeps.
  static TENON_INLINE void fetch(const ThinProblem& p, char* slot, int side, index_t top,
                                 index_t count, index_t first) {
    const QuantizedMatrix& q = p.quantized;
    const index_t depth = p.input.size(1), row = threadIdx.x % kWarpSize / 4,
                  row_bytes = depth / 8 * kBits;
    const auto start = static_cast<uint32_t>(__cvta_generic_to_shared(slot));
    const uint8_t* const bytes = q.values + top * row_bytes;
    TENON_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      index_t k = first + (4 * i + threadIdx.x % 4) * kLoadValues;
      const bool exists = row < count && k < depth;
      const uint32_t target = start + kVectorBytes * place(side, i);
      if constexpr (kEncoding == Encoding::kPlain) {
        stream_words(target, p.weight.at<T>(top) + (row * p.weight.stride(0) + k), exists);
      } else if constexpr (kEncoding != Encoding::kTiles) {
        stream_words(target, bytes + (row * row_bytes + k / 8 * kBits), exists);
      } else if (q.span == 4) {
        stream_words(target, bytes + (4 * first + threadIdx.x % kWarpSize * kVectorBytes), exists);
      } else {
        TENON_KEEP_LOOP
        for (int j = 0; j < 4; ++j)
          stream_word(target + 4 * j,
                      q.tile_word(top + row, first + 32 * j, threadIdx.x % 4, q.span),
                      row < count && first + 32 * j < depth);
      }
      if constexpr (kIsGrouped) {
        q.group.split(k);
        stream_word(start + kValueBytes + 4 * place(side, i),
                    q.scales.at<T>(top) + (row * q.scales.stride(0) + k * q.scales.stride(1)),
                    exists);
      }
    }
  }

  TENON_INLINE explicit WeightStep(const char* slot) {
    TENON_UNROLL
    for (int i = 0; i < 2 * kLoads; ++i) {
      const int side = i / kLoads, load = i % kLoads;
      words_[side][load] = reinterpret_cast<const Words*>(slot)[place(side, load)];
      if constexpr (kEncoding == Encoding::kTiles) {
        scales_[side] = reinterpret_cast<const Words*>(slot + kValueBytes)[place(side, 0) / 4];
      } else if constexpr (kIsGrouped) {
        scales_[side].at[load] =
            reinterpret_cast<const uint32_t*>(slot + kValueBytes)[place(side, load)];
      }
    }
  }

  /// Returns a part as four pairs of T.
  TENON_INLINE Words part(int side, int index) const {
    const Words& words = words_[side][index * kLoads / kThinParts];
    if constexpr (kEncoding == Encoding::kPlain) return words;
    Words pairs{};
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint32_t word = words.at[index % 2 * 2 + i / 2];
      if constexpr (kEncoding == Encoding::kTiles) {
        pairs.at[i] = from_nibbles<T>(words.at[index] >> 4 * i);
      } else if constexpr (kEncoding == Encoding::kNibbles) {
        pairs.at[i] = from_nibbles<T>(__byte_perm(word, 0, 0x3120) >> (i % 2 * 8 + index / 2 * 4));
      } else if constexpr (kBits == 8) {
        pairs.at[i] = from_bytes<T, kEncoding>(word, i % 2 == 1);
      }
      if constexpr (kIsGrouped)
        pairs.at[i] = scaled<T>(
            pairs.at[i], scales_[side].at[kHasDenseParts ? index * kLoads / kThinParts : index]);
    }
    return pairs;
  }

 private:
  static constexpr int kValueBytes = step_bytes(kEncoding, false);

  static TENON_INLINE int place(int side, int load) {
    return (side * kLoads + load) * kWarpSize + threadIdx.x % kWarpSize;
  }

  Words words_[2][kLoads];
  Words scales_[2];  // Each word is a scale and an offset.
};

}  // namespace tenon::kernel
