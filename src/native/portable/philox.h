// Philox-4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

TENON_INLINE Pack<uint32_t, 4> philox(uint64_t seed, uint64_t counter) {
  uint32_t key[2] = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  Pack<uint32_t, 4> words = {
      {static_cast<uint32_t>(counter), static_cast<uint32_t>(counter >> 32), 0, 0}};
  TENON_UNROLL
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * words.at[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * words.at[2];
    words = {
        {static_cast<uint32_t>(second >> 32) ^ words.at[1] ^ key[0], static_cast<uint32_t>(second),
         static_cast<uint32_t>(first >> 32) ^ words.at[3] ^ key[1], static_cast<uint32_t>(first)}};
    key[0] += 0x9E3779B9;
    key[1] += 0xBB67AE85;
  }
  return words;
}

}  // namespace tenon::kernel
