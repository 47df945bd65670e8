// A product as dot products of rows, with the lanes along the summed dimension. A few rows of the
// weight stay in L1 while the input's rows pass, and meanwhile the next few arrive from memory.
#include "core/backend.h"
#include "core/parallel.h"
#include "native/engines/cpu_layers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/row_products.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/epilogue-inl.h"
#include "native/cpu/lane_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// A tile's sums fill most of the registers: 32 for AVX-512, and else 16.
constexpr int kTileRows = V::kLanes == 16 ? 4 : 3, kTileColumns = V::kLanes == 16 ? 6 : 4;
constexpr int64_t kBlockRows = 132, kBlockColumns = 48, kBlockDepth = 1024;
constexpr int64_t kLineFloats = 16;

struct Tile {
  const float* rows;
  int64_t stride;
  const float* columns[kTileColumns];
  int64_t depth;
};

// Adds one vector's products to the sums. With kIsPartial, only `count` lanes exist.
template <int kRows, bool kIsPartial>
HWY_INLINE void add_products(Raw (&sums)[kRows * kTileColumns], const Tile& tile, int64_t k,
                             int64_t count) {
  Raw inputs[kRows];
#pragma GCC unroll 32
  for (int row = 0; row < kRows; ++row) {
    const float* const from = tile.rows + row * tile.stride + k;
    inputs[row] = (kIsPartial ? load_first(from, count) : V::load(from)).raw;
  }
#pragma GCC unroll 32
  for (int column = 0; column < kTileColumns; ++column) {
    const float* const from = tile.columns[column] + k;
    const Raw weights = (kIsPartial ? load_first(from, count) : V::load(from)).raw;
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row) {
      Raw& sum = sums[row * kTileColumns + column];
      sum = hn::MulAdd(inputs[row], weights, sum);
    }
  }
}

// Adds a tile's products to the block's sums. As it goes, it fetches kFetched rows of the weight
// that start at `later`.
template <int kRows, int kFetched>
HWY_NOINLINE void multiply_tile(const Tile& given, float* block, const float* later,
                                int64_t stride) {
  const Tile tile = given;
  Raw sums[kRows * kTileColumns];
#pragma GCC unroll 32
  for (Raw& sum : sums) sum = V(0).raw;
  int64_t k = 0;
  for (; k + V::kLanes <= tile.depth; k += V::kLanes) {
#pragma GCC unroll 32
    for (int i = 0; i < kFetched; ++i) prefetch(later + i * stride + k);
    add_products<kRows, false>(sums, tile, k, V::kLanes);
  }
  if (k < tile.depth) add_products<kRows, true>(sums, tile, k, tile.depth - k);
  float totals[round_up(kRows * kTileColumns, V::kLanes)];
  store_totals(sums, totals);
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kTileColumns; ++column)
      block[row * kBlockColumns + column] += totals[row * kTileColumns + column];
  }
}

// Multiplies all of a block's rows by one tile's columns.
HWY_INLINE void multiply_strip(Tile tile, int64_t rows, float* block, const float* later,
                               int64_t stride) {
  // If there are enough whole tiles, they share the fetching, so that it hides behind their work.
  const bool shares = rows >= kTileColumns / 2 * kTileRows;
  for (int64_t index = 0; rows > 0; ++index, rows -= kTileRows) {
    if (rows < kTileRows || !shares) {
      constexpr void (*kByRows[])(const Tile&, float*, const float*, int64_t) = {
          multiply_tile<1, kTileColumns>, multiply_tile<2, kTileColumns>,
          multiply_tile<3, kTileColumns>, multiply_tile<kTileRows, kTileColumns>};
      kByRows[std::min<int64_t>(rows, kTileRows) - 1](tile, block, later, stride);
    } else if (2 * index < kTileColumns) {
      multiply_tile<kTileRows, 2>(tile, block, later + 2 * index * stride, stride);
    } else {
      multiply_tile<kTileRows, 0>(tile, block, later, stride);
    }
    tile.rows += kTileRows * tile.stride;
    block += kTileRows * kBlockColumns;
  }
}

void multiply_columns(const Gemm& g, int64_t batch, int64_t first_row, int64_t last_row,
                      int64_t begin, int64_t end) {
  const float* const a = static_cast<const float*>(g.a.data) + batch * g.a.batch_stride;
  const float* const b = static_cast<const float*>(g.b.data) + batch * g.b.batch_stride;
  const Epilogue epilogue(g, batch);
  // A single tile of rows uses each weight once, so it may as well stream whole rows.
  const int64_t depth =
      g.m <= kTileRows ? g.k : round_up(ceil_div(g.k, ceil_div(g.k, kBlockDepth)), kLineFloats);
  // The input's rows are read again for each strip, so they must stay in L2.
  const int64_t most_rows = std::clamp<int64_t>((128 << 10) / g.k, 48, kBlockRows);
  const int64_t height = round_up(
      ceil_div(last_row - first_row, ceil_div(last_row - first_row, most_rows)), kTileRows);
  alignas(64) float block[kBlockRows * kBlockColumns];
  for (int64_t top = first_row; top < last_row; top += height) {
    const int64_t rows = std::min(height, last_row - top);
    for (int64_t left = begin; left < end; left += kBlockColumns) {
      const int64_t columns = std::min(kBlockColumns, end - left);
      std::fill_n(block, rows * kBlockColumns, 0.0F);
      for (int64_t column = 0; column < columns; column += kTileColumns) {
        for (int64_t k = 0; k < g.k; k += depth) {
          Tile tile{a + top * g.a.leading + k, g.a.leading, {}, std::min(depth, g.k - k)};
          // Spare columns repeat the last.
          for (int i = 0; i < kTileColumns; ++i)
            tile.columns[i] = b + std::min(left + column + i, end - 1) * g.b.leading + k;
          const int64_t to_next = k + depth < g.k ? depth : kTileColumns * g.b.leading - k;
          multiply_strip(tile, rows, block + column, tile.columns[0] + to_next, g.b.leading);
        }
      }
      epilogue.apply(block, kBlockColumns, top, rows, left, columns);
    }
  }
}

void multiply_rows(const Gemm& g) {
  // Threads divide the longer side, so that each reads a part of the larger factor.
  const bool by_rows = g.m > g.n;
  const int64_t unit = by_rows ? kTileRows : 2 * kTileColumns, length = std::max(g.m, g.n),
                units = ceil_div(length, unit);
  parallel_for(g.batch * units, grain_for(unit * g.k * ceil_div(std::min(g.m, g.n), 8)),
               [&](int64_t begin, int64_t end) {
                 for (int64_t batch = begin / units; batch * units < end; ++batch) {
                   const int64_t first = std::max<int64_t>(begin - batch * units, 0) * unit,
                                 last = std::min((end - batch * units) * unit, length);
                   if (by_rows) {
                     multiply_columns(g, batch, first, last, 0, g.n);
                   } else {
                     multiply_columns(g, batch, 0, g.m, first, last);
                   }
                 }
               });
}

int64_t float_lanes() { return V::kLanes; }

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(multiply_rows);
HWY_EXPORT(float_lanes);

bool has_wide_vectors() { return HWY_DYNAMIC_DISPATCH(float_lanes)() >= 8; }

void multiply_rows_cpu(const Gemm& gemm) {
  note_backend(Backend::kHighway);
  HWY_DYNAMIC_DISPATCH(multiply_rows)(gemm);
}

}  // namespace tenon::native
#endif
