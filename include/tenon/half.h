// The two 16-bit floating-point element types. Arithmetic on them happens in float.
#pragma once

#include <tenon/export.h>

#include <bit>
#include <cstdint>

namespace tenon {

/// Holds an IEEE binary16 number. Conversion from float rounds to nearest, ties to even.
struct Half {
  uint16_t x;  ///< It holds the bits.

  Half() = default;
  constexpr Half(float value) : x(round(value)) {}

  constexpr operator float() const {
    const uint32_t sign = (x & 0x8000U) << 16;
    const uint32_t rest = (x & 0x7fffU) << 13;
    // Multiplying by 2^112 moves the exponent's bias from 15 to 127 and normalises subnormals.
    const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(rest) * 0x1p112F);
    return std::bit_cast<float>(sign | (rest >= 0x0f800000U ? rest | 0x7f800000U : finite));
  }

 private:
  static constexpr uint16_t round(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t rest = bits & 0x7fffffffU;
    uint32_t result = 0;
    if (rest >= 0x47800000U) {  // From 65536 on, the result is infinity or NaN.
      result = rest > 0x7f800000U ? 0x7e00U : 0x7c00U;
    } else if (rest < 0x38800000U) {  // Adding 0.5 rounds a subnormal to a multiple of 2^-24.
      result = std::bit_cast<uint32_t>(std::bit_cast<float>(rest) + 0.5F) - 0x3f000000U;
    } else {
      result = (rest - 0x38000000U + 0xfffU + ((rest >> 13) & 1U)) >> 13;
    }
    return static_cast<uint16_t>(result | ((bits >> 16) & 0x8000U));
  }
};

/// Holds the upper 16 bits of a float. Conversion from float rounds to nearest, ties to even.
struct BFloat16 {
  uint16_t x;  ///< It holds the bits.

  BFloat16() = default;
  constexpr BFloat16(float value) : x(round(std::bit_cast<uint32_t>(value))) {}

  constexpr operator float() const { return std::bit_cast<float>(uint32_t{x} << 16); }

 private:
  static constexpr uint16_t round(uint32_t bits) {
    const bool nan = (bits & 0x7fffffffU) > 0x7f800000U;
    return static_cast<uint16_t>(nan ? 0x7fc0U : (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16);
  }
};

}  // namespace tenon
