// Turning the rows of a quantised weight into vectors of float32, 32 values at a time.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_QUANTIZED_LINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_QUANTIZED_LINES_INL_H
#undef TENON_QUANTIZED_LINES_INL_H
#else
#define TENON_QUANTIZED_LINES_INL_H
#endif

#include "native/cpu/vector_math-inl.h"
#include "native/engines/quantized_weights.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
using Raw = hn::Vec<V::Tag>;
using Integers = hn::Rebind<int32_t, V::Tag>;
using kernel::Encoding;

inline constexpr int64_t kChunk = 32, kChunkVectors = kChunk / V::kLanes;

template <class Byte>
HWY_INLINE hn::Vec<Integers> load_bytes(const uint8_t* bytes) {
  return hn::PromoteTo(Integers(),
                       hn::LoadU(hn::Rebind<Byte, V::Tag>(), reinterpret_cast<const Byte*>(bytes)));
}

/// Returns the lower or the upper halves of some bytes, from 0 to 15.
HWY_INLINE Raw load_nibbles(const uint8_t* bytes, bool upper) {
  const auto both = load_bytes<uint8_t>(bytes);
  return hn::ConvertTo(V::Tag(),
                       upper ? hn::ShiftRight<4>(both) : hn::And(both, hn::Set(Integers(), 15)));
}

/// Reads a weight whose groups are whole chunks.
template <Encoding kEncoding, bool kIsGrouped>
class QuantizedLines {
 public:
  static constexpr int64_t kChunkBytes = kEncoding == Encoding::kNibbles ? kChunk / 2 : kChunk;
  static constexpr bool kHasGroups = kIsGrouped;

  explicit QuantizedLines(const QuantizedWeight& weight)
      : chunks(weight.depth / kChunk),
        group_chunks(weight.group_size() / kChunk),
        values_(static_cast<const uint8_t*>(weight.values.data_ptr())),
        scales_(weight.scales.data_ptr<float>()),
        scale_pitch_(kIsGrouped ? 2 * weight.scales.size(1) : 1) {}

  HWY_INLINE const uint8_t* bytes_of(int64_t row) const {
    return values_ + row * chunks * kChunkBytes;
  }
  HWY_INLINE const float* scales_of(int64_t row) const { return scales_ + row * scale_pitch_; }

  /// Returns one of a chunk's vectors. Without groups, the row's scale is left to the caller.
  static HWY_INLINE Raw read(const uint8_t* chunk, int vector, const float* scales) {
    const Raw values = unscaled(chunk, vector * V::kLanes);
    if constexpr (!kIsGrouped) return values;
    const float offset = kEncoding == Encoding::kNibbles ? scales[1] - 8 * scales[0] : scales[1];
    return hn::MulAdd(values, hn::Set(V::Tag(), scales[0]), hn::Set(V::Tag(), offset));
  }

  const int64_t chunks, group_chunks;

 private:
  static HWY_INLINE Raw unscaled(const uint8_t* chunk, int64_t first) {
    if constexpr (kEncoding == Encoding::kNibbles)
      return load_nibbles(chunk + first % 16, first >= 16);
    const auto bytes = load_bytes<int8_t>(chunk + first);
    if constexpr (kEncoding == Encoding::kInt8) return hn::ConvertTo(V::Tag(), bytes);
    // The same bits in a float32 stand for the value times 2^-120. Only NaN then exceeds 448.
    const V value = V(hn::BitCast(V::Tag(), hn::And(hn::ShiftLeft<20>(bytes),
                                                    hn::Set(Integers(), ~0x780fffff)))) *
                    V(0x1p120);
    return where(V(hn::Abs(value.raw)) > V(448), V(NAN), value).raw;
  }

  const uint8_t* const values_;
  const float* const scales_;
  const int64_t scale_pitch_;
};

/// Calls `work` with the QuantizedLines that suit a weight.
template <class Work>
HWY_INLINE void with_lines(const QuantizedWeight& weight, Work work) {
  const Encoding encoding = encoding_of(weight);
  if (encoding == Encoding::kNibbles) return work(QuantizedLines<Encoding::kNibbles, true>(weight));
  if (encoding == Encoding::kE4m3) return work(QuantizedLines<Encoding::kE4m3, false>(weight));
  if (weight.is_grouped()) return work(QuantizedLines<Encoding::kInt8, true>(weight));
  work(QuantizedLines<Encoding::kInt8, false>(weight));
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
