// Matrix products that four warps run together from shared memory (wgmma), which only sm_90 has.
//
// A tile has rows of 128 bytes along the summed dimension, and starts at a multiple of 1024 bytes.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kTileRowBytes = 128;

/// Returns the offset in a tile of a row's vector. The hardware expects this swizzle, which spreads
/// the same vector of eight rows over all the banks.
TENON_INLINE uint32_t swizzled(int row, int vector) {
  return row * kTileRowBytes + (vector ^ row % 8) * kVectorBytes;
}

/// Describes a tile from a shared address on. Groups of eight rows lie 1024 bytes apart.
TENON_INLINE uint64_t tile_descriptor(uint32_t address) {
  constexpr uint64_t kSwizzle = uint64_t{1} << 62, kGroupPitch = uint64_t{1024 / 16} << 32;
  return kSwizzle | kGroupPitch | 1 << 16 | (address & 0x3ffff) / 16;
}

/// Starts to add a * b^T to `sums`, where a is 64x16 and b is 128x16. A warp has 16 of the rows, as
/// parts of 16x8 that are laid out as in warp_products.cuh.
template <class T>
TENON_INLINE void start_product(float (&sums)[16][4], uint64_t a, uint64_t b) {
#define TENON_PART(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define TENON_PARTS(i) TENON_PART(i), TENON_PART(i + 1), TENON_PART(i + 2), TENON_PART(i + 3)
#define TENON_WGMMA(type)                                                                     \
  asm volatile(                                                                               \
      "wgmma.mma_async.sync.aligned.m64n128k16.f32." type "." type                            \
      " "                                                                                     \
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, "     \
      "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, " \
      "%35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, " \
      "%52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "                         \
      "%64, %65, 1, 1, 1, 0, 0;"                                                              \
      : TENON_PARTS(0), TENON_PARTS(4), TENON_PARTS(8), TENON_PARTS(12)                       \
      : "l"(a), "l"(b)                                                                        \
      : "memory")
  if constexpr (kSame<T, Half>) {
    TENON_WGMMA("f16");
  } else {
    TENON_WGMMA("bf16");
  }
}

// A batch of products lies between these two calls.
TENON_INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TENON_INLINE void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits for all but the last kPending batches.
template <int kPending>
TENON_INLINE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

/// Keeps the compiler from reading sums before the wait that precedes this call.
template <int kParts>
TENON_INLINE void mark_as_written(float (&sums)[kParts][4]) {
  TENON_UNROLL
  for (int i = 0; i < 4 * kParts; ++i) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
}

}  // namespace tenon::kernel
