// A product of a few float32 rows by a quantised weight, which is widened in registers. Its time is
// that of reading the weight.
#include "core/backend.h"
#include "core/parallel.h"
#include "native/engines/cpu_layers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/quantized_products.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/epilogue-inl.h"
#include "native/cpu/lane_sums-inl.h"
#include "native/cpu/quantized_lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

constexpr int kTileRows = V::kLanes == 16 ? 4 : 2, kTileColumns = 4;
constexpr int64_t kBlockColumns = 64;

// Holds a tile's rows of the input. Spare ones repeat the last.
template <int kRows>
struct InputRows {
  HWY_INLINE InputRows(const Gemm& g, int64_t top) {
    for (int row = 0; row < kRows; ++row)
      at[row] = static_cast<const float*>(g.a.data) + std::min(top + row, g.m - 1) * g.a.leading;
  }

  const float* at[kRows];
};

template <int kRows, class Lines>
HWY_NOINLINE void multiply_tile(const Gemm& g, const Lines& lines, int64_t top, int64_t left,
                                float* block) {
  constexpr int64_t kFetchedAhead = 4096;
  const InputRows<kRows> rows(g, top);
  const uint8_t* bytes[kTileColumns];
  const float* scales[kTileColumns];
  for (int i = 0; i < kTileColumns; ++i) {
    bytes[i] = lines.bytes_of(std::min(left + i, g.n - 1));
    scales[i] = lines.scales_of(std::min(left + i, g.n - 1));
  }
  Raw sums[kRows * kTileColumns];
#pragma GCC unroll 32
  for (Raw& sum : sums) sum = V(0).raw;
  // The tile's rows are adjacent, so one stream of fetches runs ahead of all of them.
  const uint8_t* const later =
      std::max(bytes[0] + kFetchedAhead, lines.bytes_of(left + kTileColumns));
  for (int64_t chunk = 0, group = 0; chunk < lines.chunks; group += 2) {
    for (const int64_t end = chunk + lines.group_chunks; chunk < end; ++chunk) {
      const int64_t offset = chunk * Lines::kChunkBytes;
      for (int64_t line = 0; line < kTileColumns * Lines::kChunkBytes; line += 64)
        prefetch(later + offset * kTileColumns + line);
#pragma GCC unroll 32
      for (int i = 0; i < kTileColumns * kChunkVectors; ++i) {
        const int column = i / kChunkVectors, vector = i % kChunkVectors;
        const Raw weights = Lines::read(bytes[column] + offset, vector, scales[column] + group);
#pragma GCC unroll 32
        for (int row = 0; row < kRows; ++row) {
          Raw& sum = sums[row * kTileColumns + column];
          sum = hn::MulAdd(V::load(rows.at[row] + chunk * kChunk + vector * V::kLanes).raw, weights,
                           sum);
        }
      }
    }
  }
  float totals[round_up(kRows * kTileColumns, V::kLanes)];
  store_totals(sums, totals);
  for (int i = 0; i < kRows * kTileColumns; ++i)
    block[i / kTileColumns * kBlockColumns + i % kTileColumns] =
        totals[i] * (Lines::kHasGroups ? 1 : *scales[i % kTileColumns]);
}

// Calls `multiply(top, left, block)` for each block of results, and finishes it.
HWY_INLINE void for_each_block(const Gemm& g, int64_t width,
                               FunctionRef<void(int64_t, int64_t, float*)> multiply) {
  parallel_for(ceil_div(g.n, width), grain_for(width * g.k * g.m / 8),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 const Epilogue epilogue(g, 0);
                 alignas(64) float block[kTileRows * kBlockColumns] = {};
                 for (int64_t left = begin * width; left < end * width; left += width) {
                   for (int64_t top = 0; top < g.m; top += kTileRows) {
                     multiply(top, left, block);
                     epilogue.apply(block, kBlockColumns, top,
                                    std::min<int64_t>(kTileRows, g.m - top), left,
                                    std::min(width, g.n - left));
                   }
                 }
               });
}

void multiply_lines(const Gemm& g, const QuantizedWeight& weight) {
  with_lines(weight, [&]<class Lines>(const Lines& lines) HWY_ATTR {
    // The threads' shares are more even with half blocks.
    constexpr int64_t kWidth = kBlockColumns / 2;
    for_each_block(g, kWidth, [&](int64_t top, int64_t left, float* block) HWY_ATTR {
      const int64_t rows = g.m - top;
      const auto multiply = rows == 1   ? multiply_tile<1, Lines>
                            : rows == 2 ? multiply_tile<2, Lines>
                                        : multiply_tile<kTileRows, Lines>;
      for (int64_t i = 0; i < std::min(kWidth, g.n - left); i += kTileColumns)
        multiply(g, lines, top, left + i, block + i);
    });
  });
}

// ATen's layout for the CPU has blocks of four vectors, whose lanes are the weight's rows.
template <int kRows>
HWY_NOINLINE void multiply_block(const Gemm& g, const QuantizedWeight& weight, int64_t top,
                                 int64_t left, float* block) {
  const InputRows<kRows> rows(g, top);
  const uint8_t* bytes = static_cast<const uint8_t*>(g.b.data) + left * g.k / 2;
  const float* scales = weight.scales.data_ptr<float>() + 2 * left;
  const int64_t group_size = weight.group_size();
  std::fill_n(block, kRows * kBlockColumns, 0.0F);
  for (int64_t k = 0; k < g.k; scales += 2 * g.n) {
    Raw sums[kRows * 4], inputs[kRows];
#pragma GCC unroll 32
    for (int i = 0; i < kRows * 4; ++i) sums[i] = inputs[i / 4] = V(0).raw;
    for (const int64_t end = k + group_size; k < end; ++k, bytes += 2 * V::kLanes) {
      prefetch(bytes + 2048);
#pragma GCC unroll 32
      for (int i = 0; i < kRows * 4; ++i) {
        const Raw x = hn::Set(V::Tag(), rows.at[i / 4][k]);
        if (i % 4 == 0) inputs[i / 4] = hn::Add(inputs[i / 4], x);
        sums[i] = hn::MulAdd(x, load_nibbles(bytes + i % 2 * V::kLanes, i % 4 >= 2), sums[i]);
      }
    }
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 32
    for (int i = 0; i < kRows * 4; ++i) {
      const Raw low = V::load(scales + i % 4 * 2 * V::kLanes).raw,
                high = V::load(scales + (i % 4 * 2 + 1) * V::kLanes).raw;
      const V scale = hn::ConcatEven(V::Tag(), high, low),
              offset = hn::ConcatOdd(V::Tag(), high, low), input = inputs[i / 4];
      float* const total = block + i / 4 * kBlockColumns + i % 4 * V::kLanes;
      (V::load(total) + (V(sums[i]) - V(8) * input) * scale + input * offset).store(total);
    }
#endif
  }
}

void multiply_blocks(const Gemm& g, const QuantizedWeight& weight) {
  for_each_block(g, 4 * V::kLanes, [&](int64_t top, int64_t left, float* block) HWY_ATTR {
    (g.m - top == 1 ? multiply_block<1> : multiply_block<kTileRows>)(g, weight, top, left, block);
  });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(multiply_lines);
HWY_EXPORT(multiply_blocks);

bool suits_quantized_cpu_kernels(const QuantizedWeight& weight) {
  using kernel::Encoding;
  const Encoding encoding = encoding_of(weight);
  if (encoding == Encoding::kBlocks)
    return block_layout().is_split && weight.rows % block_layout().span == 0;
  return has_whole_vectors(weight, 32) &&
         (encoding == Encoding::kInt8 || encoding == Encoding::kNibbles ||
          (encoding == Encoding::kE4m3 && !weight.is_grouped()));
}

void multiply_quantized_cpu(const Gemm& gemm, const QuantizedWeight& weight) {
  constexpr int64_t kMostRows = 12;
  note_backend(Backend::kHighway);
  if (weight.layout == QuantizedWeight::kBlocks)
    return HWY_DYNAMIC_DISPATCH(multiply_blocks)(gemm, weight);
  if (gemm.m > kMostRows) return multiply_panels_cpu(gemm, &weight);
  HWY_DYNAMIC_DISPATCH(multiply_lines)(gemm, weight);
}

}  // namespace tenon::native
#endif
