// The two 8-bit floating-point element types. They only store numbers, which convert to float.
#pragma once

#include <tenon/half.h>

namespace tenon {

/// Has 4 bits of exponent and 3 of mantissa, and no infinity. Conversion from float rounds to
/// nearest, ties to even, and saturates at 448.
struct Float8_e4m3fn {
  uint8_t x;  ///< It holds the bits.

  Float8_e4m3fn() = default;
  constexpr Float8_e4m3fn(float value) : x(round(std::bit_cast<uint32_t>(value))) {}

  constexpr operator float() const {
    const uint32_t rest = x & 0x7fU;
    // Many CPUs are slow with subnormal floats, so a subnormal is converted as an integer.
    const auto small =
        std::bit_cast<uint32_t>(static_cast<float>(static_cast<int>(rest)) * 0x1p-9F);
    const uint32_t finite = rest < 8 ? small : (rest << 20) + 0x3c000000U;
    return std::bit_cast<float>((x & 0x80U) << 24 | (rest == 0x7f ? 0x7fc00000U : finite));
  }

 private:
  static constexpr uint8_t round(uint32_t bits) {
    const uint32_t rest = bits & 0x7fffffffU;
    uint32_t result = (rest - 0x3c000000U + 0x7ffffU + ((rest >> 20) & 1U)) >> 20;
    // Adding 2^14 rounds a subnormal to a multiple of 2^-9.
    if (rest < 0x3c800000U)
      result = std::bit_cast<uint32_t>(std::bit_cast<float>(rest) + 0x1p14F) - 0x46800000U;
    if (rest >= 0x43e00000U) result = rest > 0x7f800000U ? 0x7fU : 0x7eU;
    return static_cast<uint8_t>(result | ((bits >> 24) & 0x80U));
  }
};

/// Holds the upper 8 bits of a Half. Conversion from float rounds to nearest, ties to even.
struct Float8_e5m2 {
  uint8_t x;  ///< It holds the bits.

  Float8_e5m2() = default;
  constexpr Float8_e5m2(float value) : x(round(std::bit_cast<uint32_t>(value))) {}

  constexpr operator float() const { return std::bit_cast<Half>(static_cast<uint16_t>(x << 8)); }

 private:
  static constexpr uint8_t round(uint32_t bits) {
    const uint32_t rest = bits & 0x7fffffffU;
    uint32_t result = (rest - 0x38000000U + 0xfffffU + ((rest >> 21) & 1U)) >> 21;
    // Adding 2^7 rounds a subnormal to a multiple of 2^-16.
    if (rest < 0x38800000U)
      result = std::bit_cast<uint32_t>(std::bit_cast<float>(rest) + 0x1p7F) - 0x43000000U;
    if (rest >= 0x47800000U) result = rest > 0x7f800000U ? 0x7fU : 0x7cU;
    return static_cast<uint8_t>(result | ((bits >> 24) & 0x80U));
  }
};

}  // namespace tenon
