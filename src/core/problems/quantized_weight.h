// A layer's weight in 8 or 4 bits, and the quantisation of the activations around it.
#pragma once

#include <optional>

#include "core/problems/packed_weight.h"

namespace tenon {

/// Says how a layer quantises each row of its input as it runs. The row's scale is its largest
/// magnitude divided by `divisor`, and at least `eps`.
struct RowQuantization {
  friend bool operator==(const RowQuantization&, const RowQuantization&) = default;

  ScalarType dtype;  ///< It is int8 or float8_e4m3fn, as the weight's values are.
  double divisor, eps;
  double lowest, highest;
  int64_t least_rows = 0;  ///< An input with fewer rows is not quantised.
};

/// Stands for a matrix of [rows, depth] whose elements are value * scale + offset.
struct QuantizedWeight {
  enum Layout {
    kBytes,  ///< `values` is int8 or float8, and has the matrix's shape.
    /// `values` is uint8 of [rows, depth / 2]. Each 16 bytes hold 16 values in their lower halves,
    /// and the next 16 in their upper halves. In all the 4-bit layouts, 8 stands for 0.
    kNibbles,
    kTiles,   ///< `values` is what `_convert_weight_to_int4pack` returns.
    kBlocks,  ///< `values` is what `_convert_weight_to_int4pack_for_cpu` returns.
  };

  bool is_grouped() const { return scales.dim() == 3; }
  int64_t group_size() const { return is_grouped() ? depth / scales.size(1) : depth; }

  bool quantizes_input(int64_t input_rows) const {
    return input && input_rows >= input->least_rows;
  }

  Layout layout;
  int64_t rows, depth;
  Tensor values;  ///< It is contiguous.
  /// This has a scale for each row, or is [rows, groups, 2] with a scale and an offset for each
  /// group of a row. A 4-bit weight is grouped, by a multiple of 32.
  Tensor scales;
  std::optional<RowQuantization> input = std::nullopt;
  std::shared_ptr<PackedWeight> packed = nullptr;  ///< Only a model's constant has one.
};

/// Maps real numbers to the integers round(x / scale) + zero, which it clamps.
struct AffineQuantization {
  double scale;
  int64_t zero, lowest, highest;
};

}  // namespace tenon
