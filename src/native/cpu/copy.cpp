// Copies and casts between any two layouts.
#include "native/cpu/copy.h"

#include <cstring>
#include <vector>

#include "core/parallel.h"
#include "native/cpu/convert.h"

namespace tenon::native {
namespace {

// A loop over fewer elements than this costs more to start than to run.
constexpr int64_t kShortSide = 12;

// In the loop, operand 0 is the target and operand 1 the source.
struct Copy {
  const Loop& loop;
  const char* source;
  char* target;
  int64_t source_size, target_size;  // These are the sizes of an element.
  Converter convert;
  bool keeps_dtype;
};

// Cuts the fastest dimension and one other, `across`, into tiles, and visits them in parallel.
class Tiles {
 public:
  Tiles(const Loop& loop, int across, int64_t width, int64_t height)
      : loop_(loop),
        width_(width),
        height_(height),
        rows_(loop.rank() == 1 ? 1 : loop.size(across)) {
    for (int dim = 0; dim < across; ++dim) row_step_ *= loop.size(dim);
  }

  // Calls `work(first, columns, rows)`, where `first` counts in the loop's order. With `downwards`,
  // successive tiles follow the rows rather than the columns.
  void for_each(bool downwards, FunctionRef<void(int64_t, int64_t, int64_t)> work) const {
    const int64_t columns = loop_.size(0), between = row_step_ / columns;
    const int64_t column_tiles = ceil_div(columns, width_), row_tiles = ceil_div(rows_, height_);
    const int64_t tiles = loop_.numel() / (columns * rows_) * column_tiles * row_tiles;
    parallel_for(tiles, grain_for(loop_.numel() / tiles), [&](int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end; ++tile) {
        const int64_t column = (downwards ? tile / row_tiles : tile) % column_tiles * width_;
        const int64_t row = (downwards ? tile : tile / column_tiles) % row_tiles * height_;
        const int64_t batch = tile / (column_tiles * row_tiles);
        work(column + batch % between * columns + (batch / between * rows_ + row) * row_step_,
             std::min(width_, columns - column), std::min(height_, rows_ - row));
      }
    });
  }

 private:
  const Loop& loop_;
  int64_t width_, height_, rows_;
  int64_t row_step_ = 1;
};

void copy_rows(const Copy& copy) {
  const Loop& loop = copy.loop;
  const int64_t height = std::max<int64_t>(4096 / loop.size(0), 1);
  Tiles(loop, 1, kGrain, height).for_each(false, [&](int64_t first, int64_t count, int64_t rows) {
    const char* from = copy.source + loop.offset(1, first) * copy.source_size;
    char* to = copy.target + loop.offset(0, first) * copy.target_size;
    copy.convert(from, loop.stride(1, 0), to, loop.stride(0, 0), count);
    for (int64_t row = 1; row < rows; ++row)
      copy.convert(from + row * loop.stride(1, 1) * copy.source_size, loop.stride(1, 0),
                   to + row * loop.stride(0, 1) * copy.target_size, loop.stride(0, 0), count);
  });
}

// The source is dense along `across`. Each tile is transposed while it is in the first-level cache.
void copy_transposed(const Copy& copy, int across) {
  const Loop& loop = copy.loop;
  const int64_t pitch = loop.stride(0, across) * copy.target_size;
  Tiles(loop, across, kTileSide, kTileSide)
      .for_each(true, [&](int64_t first, int64_t count, int64_t rows) {
        alignas(64) char staged[kTileSide * kTileSide * sizeof(double)];
        transpose_tile(copy.source + loop.offset(1, first) * copy.source_size, loop.stride(1, 0),
                       count, rows, copy.source_size, staged);
        char* to = copy.target + loop.offset(0, first) * copy.target_size;
        for (int64_t row = 0; row < rows; ++row, to += pitch) {
          for (int64_t at = 0; at < count * copy.target_size; at += 64)
            prefetch_to_l2(to + 8 * pitch + at);
          copy.convert(staged + row * kTileSide * copy.source_size, 1, to, loop.stride(0, 0),
                       count);
        }
      });
}

// The fastest dimensions are short. Together they are a pattern that repeats along the next one, so
// each of its elements is copied as one long strided run. A long pattern of 4-byte elements is
// gathered whole instead, which writes memory in order.
void copy_patterns(const Copy& copy) {
  const Loop& loop = copy.loop;
  int along = 1;
  int64_t pattern = loop.size(0);
  while (along + 1 < loop.rank() && loop.size(along) * pattern <= 256)
    pattern *= loop.size(along++);
  std::vector<std::array<int64_t, 2>> offsets(pattern);
  for (int64_t i = 0; i < pattern; ++i) offsets[i] = {loop.offset(0, i), loop.offset(1, i)};
  const int64_t repeats = loop.size(along), height = std::max<int64_t>(2048 / pattern, 16);
  const bool gathers = copy.keeps_dtype && copy.target_size == 4 && pattern >= kShortSide &&
                       std::ranges::is_sorted(offsets) && offsets.back()[0] == pattern - 1;
  const int64_t tiles_in_line = ceil_div(repeats, height);
  const int64_t tiles = loop.numel() / (pattern * repeats) * tiles_in_line;
  parallel_for(tiles, grain_for(loop.numel() / tiles), [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t start = tile % tiles_in_line * height;
      const int64_t first = (tile / tiles_in_line * repeats + start) * pattern;
      const int64_t to = loop.offset(0, first), from = loop.offset(1, first);
      if (gathers) {
        for (int64_t i = 0; i < std::min(height, repeats - start); ++i) {
          const auto* words =
              reinterpret_cast<const uint32_t*>(copy.source) + from + i * loop.stride(1, along);
          auto* out = reinterpret_cast<uint32_t*>(copy.target) + to + i * loop.stride(0, along);
          const auto* const sources = offsets.data();
          int64_t at = 0;
          for (; at + 4 <= pattern; at += 4) {
            const uint32_t four[] = {words[sources[at][1]], words[sources[at + 1][1]],
                                     words[sources[at + 2][1]], words[sources[at + 3][1]]};
            std::memcpy(out + at, four, sizeof(four));
          }
          for (; at < pattern; ++at) out[at] = words[sources[at][1]];
        }
        continue;
      }
      for (const auto [target, source] : offsets)
        copy.convert(copy.source + (from + source) * copy.source_size, loop.stride(1, along),
                     copy.target + (to + target) * copy.target_size, loop.stride(0, along),
                     std::min(height, repeats - start));
    }
  });
}

}  // namespace

void copy_cpu(const Loop& loop, const char* source, ScalarType source_dtype, const Tensor& out) {
  const Copy copy{loop,
                  source,
                  impl(out).data(),
                  static_cast<int64_t>(elementSize(source_dtype)),
                  out.element_size(),
                  converter(source_dtype, out.scalar_type()),
                  source_dtype == out.scalar_type()};
  if (loop.rank() == 1) return copy_rows(copy);
  const int across = loop.transposed_dim(1);
  const bool is_narrow = across > 0 && loop.size(across) < kShortSide;
  const bool has_short_rows = loop.size(0) < (is_narrow ? 3 * kShortSide : kShortSide);
  if (has_short_rows && loop.numel() >= kShortSide * kShortSide) return copy_patterns(copy);
  if (across > 0 && !is_narrow) return copy_transposed(copy, across);
  copy_rows(copy);
}

}  // namespace tenon::native
