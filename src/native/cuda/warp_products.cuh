// Warp-level matrix multiply-accumulate (MMA) on tensor cores, which needs sm_80.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Ends a batch of asynchronous copies to shared memory.
TENON_INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all but this thread's last kPending batches.
template <int kPending>
TENON_INLINE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

/// Loads the fragments of four 8x8 matrices of 16-bit elements, or 8x4 of float32, from shared
/// memory. Each lane supplies the address of one row.
template <bool kTransposed>
TENON_INLINE Pack<uint32_t, 4> load_matrices(const void* row) {
  Pack<uint32_t, 4> m;
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(row));
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.at[0]), "=r"(m.at[1]), "=r"(m.at[2]), "=r"(m.at[3])
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.at[0]), "=r"(m.at[1]), "=r"(m.at[2]), "=r"(m.at[3])
                 : "r"(address));
  }
  return m;
}

/// Adds a * b to `sums`, where a is 16x16 and b is 16x8. A lane's accumulator fragment is two
/// adjacent columns of the rows lane / 4 and lane / 4 + 8.
template <class T>
TENON_INLINE void multiply_add(float (&sums)[4], const Pack<uint32_t, 4>& a, const uint32_t* b) {
#define TENON_MMA(type)                                                 \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type            \
      ".f32 "                                                           \
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])      \
      : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (kSame<T, Half>) {
    TENON_MMA("f16");
  } else {
    TENON_MMA("bf16");
  }
}

/// Rounds two floats to T, and packs them into one register.
template <class T>
TENON_INLINE uint32_t packed(float first, float second) {
  uint32_t both;
  if constexpr (kSame<T, Half>) {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
  }
  return both;
}

/// Holds each float32 value as the sum of two TF32 values, which keeps 22 of its 24 bits.
template <int kCount>
struct SplitTf32 {
  SplitTf32() = default;
  TENON_INLINE explicit SplitTf32(const Pack<uint32_t, kCount>& bits) {
    TENON_UNROLL
    for (int i = 0; i < kCount; ++i) {
      high[i] = (bits.at[i] + 0x1000) & 0xffffe000;
      low[i] = __float_as_uint(__uint_as_float(bits.at[i]) - __uint_as_float(high[i]));
    }
  }

  uint32_t high[kCount], low[kCount];
};

/// Multiplies a of 16x8 by b of 8x8 with 3xTF32. The product of the high parts is added to `sums`,
/// and the two cross terms to `corrections`. Tensor cores round toward zero as they accumulate, so
/// the small terms are kept apart, and callers should add up a long sum from short ones.
TENON_INLINE void multiply_add(float (&sums)[4], float (&corrections)[4], const SplitTf32<4>& a,
                               const SplitTf32<2>& b) {
  const auto add = [](float(&to)[4], const uint32_t* x, const uint32_t* y) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])
        : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  };
  add(corrections, a.low, b.high);
  add(sums, a.high, b.high);
  add(corrections, a.high, b.low);
}

}  // namespace tenon::kernel
