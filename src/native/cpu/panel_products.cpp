// A product of many rows by a weight that is not packed. The input's rows become the lanes of a
// panel instead, and the sums are transposed back. Both transposes together cost about 8/k + 8/n of
// the product, and the weight streams from memory in order.
#include "core/backend.h"
#include "core/parallel.h"
#include "core/storage.h"
#include "native/engines/cpu_layers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/panel_products.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/epilogue-inl.h"
#include "native/cpu/panels-inl.h"
#include "native/cpu/quantized_lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// A slice of the panel with this depth stays in L2 while the lines of a block pass.
constexpr int64_t kBlockColumns = 96, kBlockDepth = 1536;

// Each round separates the even lanes from the odd, and as many rounds as halve the lanes
// transpose.
template <int kRounds = std::countr_zero(static_cast<unsigned>(V::kLanes))>
HWY_INLINE void store_transposed(const Raw (&rows)[V::kLanes], float* target, int64_t pitch) {
  if constexpr (kRounds == 0) {
#pragma GCC unroll 16
    for (int i = 0; i < V::kLanes; ++i) V(rows[i]).store(target + i * pitch);
  } else {
#if HWY_TARGET != HWY_SCALAR
    Raw dealt[V::kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < V::kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(V::Tag(), rows[2 * i + 1], rows[2 * i]);
      dealt[i + V::kLanes / 2] = hn::ConcatOdd(V::Tag(), rows[2 * i + 1], rows[2 * i]);
    }
    store_transposed<kRounds - 1>(dealt, target, pitch);
#endif
  }
}

// The target is filled up to whole vectors in both directions.
HWY_NOINLINE void transpose(const float* source, int64_t stride, int64_t rows, int64_t columns,
                            float* target, int64_t pitch) {
  for (int64_t top = 0; top < rows; top += V::kLanes) {
    for (int64_t left = 0; left < columns; left += V::kLanes) {
      Raw square[V::kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < V::kLanes; ++i) {
        const float* const from = source + std::min(top + i, rows - 1) * stride + left;
        square[i] =
            (left + V::kLanes <= columns ? V::load(from) : load_first(from, columns - left)).raw;
      }
      store_transposed(square, target + left * pitch + top, pitch);
    }
  }
}

// Expands a run of a tile's lines into `target`, where they lie kBlockDepth apart.
HWY_NOINLINE void expand_lines(const QuantizedWeight& weight, int64_t first, Run run,
                               float* target) {
  with_lines(weight, [&]<class Lines>(const Lines& lines) HWY_ATTR {
    const int64_t begin = run.offset / kChunk, end = begin + run.length / kChunk;
    for (int64_t i = 0; i < kTileLines; ++i) {
      const int64_t row = std::min(first + i, weight.rows - 1);
      const uint8_t* const bytes = lines.bytes_of(row);
      const float* scales = lines.scales_of(row) + begin / lines.group_chunks * 2;
      const V scale(*scales);
      float* to = target + i * kBlockDepth;
      for (int64_t chunk = begin, left = lines.group_chunks - begin % lines.group_chunks;
           chunk < end; ++chunk) {
#pragma GCC unroll 32
        for (int vector = 0; vector < kChunkVectors; ++vector, to += V::kLanes) {
          const V values = Lines::read(bytes + chunk * Lines::kChunkBytes, vector, scales);
          (Lines::kHasGroups ? values : values * scale).store(to);
        }
        if (--left == 0) scales += 2, left = lines.group_chunks;
      }
    }
  });
}

// Computes some columns of the rows that one panel holds. `panel` is scratch memory for it.
void multiply_part(const Gemm& g, const QuantizedWeight* quantized, int64_t batch, int64_t top,
                   int64_t rows, int64_t begin, int64_t end, float* panel) {
  const int64_t pitch = round_up(rows, V::kLanes),
                depth = round_up(ceil_div(g.k, ceil_div(g.k, kBlockDepth)), kChunk);
  const float* const weight = static_cast<const float*>(g.b.data) + batch * g.b.batch_stride;
  transpose(static_cast<const float*>(g.a.data) + batch * g.a.batch_stride + top * g.a.leading,
            g.a.leading, rows, g.k, panel, pitch);
  const int64_t line_floats = quantized != nullptr ? quantized->values.size(1) / 4 : 0;
  const Epilogue epilogue(g, batch);
  alignas(64) float block[kBlockColumns * kPanel], turned[V::kLanes * kBlockColumns],
      expanded[kTileLines * kBlockDepth];
  for (int64_t left = begin; left < end; left += kBlockColumns) {
    const int64_t columns = std::min(kBlockColumns, end - left);
    for (int64_t k = 0; k < g.k; k += depth) {
      const Run run{k, std::min(depth, g.k - k)};
      for (int64_t column = 0; column < columns; column += kTileLines) {
        const float* lines[kTileLines];
        if (quantized != nullptr) {
          expand_lines(*quantized, left + column, run, expanded);
          for (int i = 0; i < kTileLines; ++i) lines[i] = expanded + i * kBlockDepth;
          const float* const later = weight + (left + column + 2 * kTileLines) * line_floats;
          kPanelProducts[pitch / V::kLanes](lines, Run{0, run.length}, panel + k * pitch,
                                            {later + k * 2, 2}, k > 0, block + column * pitch);
          continue;
        }
        for (int i = 0; i < kTileLines; ++i)
          lines[i] = weight + std::min(left + column + i, end - 1) * g.b.leading;
        // The slices together fetch the whole lines of the next block.
        const int64_t ahead =
            (depth < g.k ? kBlockColumns : 2 * kTileLines) * g.b.leading + k * kTileLines;
        kPanelProducts[pitch / V::kLanes](lines, run, panel + k * pitch,
                                          {lines[0] + ahead, kTileLines}, k > 0,
                                          block + column * pitch);
      }
    }
    for (int64_t row = 0; row < rows; row += V::kLanes) {
      const int64_t count = std::min(V::kLanes, rows - row);
      epilogue.prefetch_block(top + row, count, left, columns);
      transpose(block + row, pitch, columns, V::kLanes, turned, kBlockColumns);
      epilogue.apply(turned, kBlockColumns, top + row, count, left, columns);
    }
  }
}

// The unit of work is one vector of rows by a strip of columns. Panels have nearly equal widths.
void multiply_panels(const Gemm& g, const QuantizedWeight* quantized) {
  constexpr int64_t kStrip = 48;
  const int64_t vectors = ceil_div(g.m, V::kLanes), panels = ceil_div(vectors, kVectors),
                strips = ceil_div(g.n, kStrip);
  parallel_for(
      g.batch * vectors * strips, grain_for(kStrip * g.k), [&](int64_t begin, int64_t end) {
        const Storage scratch(allocate_host(round_up(g.k, V::kLanes) * kPanel * sizeof(float)),
                              false);
        for (int64_t batch = begin / (vectors * strips); batch * vectors * strips < end; ++batch) {
          for (int64_t panel = 0; panel < panels; ++panel) {
            const int64_t first = panel * vectors / panels,
                          width = (panel + 1) * vectors / panels - first;
            const auto column_at = [&](int64_t unit) {
              const int64_t within =
                  std::max<int64_t>(unit - (batch * vectors + first) * strips, 0);
              return std::min(within / width * kStrip, g.n);
            };
            const int64_t top = first * V::kLanes;
            if (column_at(begin) < column_at(end))
              multiply_part(g, quantized, batch, top, std::min(width * V::kLanes, g.m - top),
                            column_at(begin), column_at(end),
                            static_cast<float*>(scratch.memory.data));
          }
        }
      });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(multiply_panels);

void multiply_panels_cpu(const Gemm& gemm, const QuantizedWeight* weight) {
  note_backend(Backend::kHighway);
  HWY_DYNAMIC_DISPATCH(multiply_panels)(gemm, weight);
}

}  // namespace tenon::native
#endif
