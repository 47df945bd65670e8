// Recurrent layers, in the terms that every back end takes.
#pragma once

#include <vector>

#include "core/tensor_impl.h"

namespace tenon {

/// The order is that of ATen's and cuDNN's RNN modes.
enum class Cell { kRelu, kTanh, kLstm, kGru };

/// These are the weights of one layer in one direction, in ATen's order.
enum class WeightRole { kInput, kHidden, kInputBias, kHiddenBias, kProjection };

struct RecurrentLayers {
  Cell cell;
  ScalarType dtype;
  int64_t input_size, hidden_size;
  int64_t projected_size;  ///< It is 0 if there is no projection.
  int64_t depth, directions;
  bool biased;

  int64_t gates() const {
    switch (cell) {
      case Cell::kLstm: return 4;
      case Cell::kGru: return 3;
      case Cell::kRelu:
      case Cell::kTanh: break;
    }
    return 1;
  }
  int64_t output_size() const { return projected_size > 0 ? projected_size : hidden_size; }

  /// A unit is one layer in one direction.
  int64_t units() const { return depth * directions; }
  int64_t weights_per_unit() const { return (biased ? 4 : 2) + (projected_size > 0 ? 1 : 0); }
  int64_t weights() const { return units() * weights_per_unit(); }

  WeightRole role(int64_t weight) const {
    const int64_t position = weight % weights_per_unit();
    return position == 2 && !biased ? WeightRole::kProjection : static_cast<WeightRole>(position);
  }

  Shape shape(int64_t weight) const {
    const int64_t rows = gates() * hidden_size;
    const bool first_layer = weight / weights_per_unit() < directions;
    switch (role(weight)) {
      case WeightRole::kInput: return {rows, first_layer ? input_size : directions * output_size()};
      case WeightRole::kHidden: return {rows, output_size()};
      case WeightRole::kProjection: return {projected_size, hidden_size};
      case WeightRole::kInputBias:
      case WeightRole::kHiddenBias: break;
    }
    return {rows};
  }
};

/// Describes one forward pass. The tensors are contiguous. The sequences are packed: time step
/// follows time step, each with a row for every sequence that has not yet ended. Only an LSTM has
/// `cx` and `cy`.
struct RecurrentRun {
  RecurrentLayers layers;
  std::vector<int64_t> batch_sizes;  ///< Each time step has one. They are positive, and never grow.
  Tensor input, hx, cx;
  Tensor output = {}, hy = {}, cy = {};
  double dropout = 0;                              ///< It applies between layers.
  Tensor packed_weights = {}, dropout_state = {};  ///< Only cuDNN uses these.
};

/// The caller gives the first three gradients, of which only `output` is required. The back end
/// fills the rest. If `packed_weights` is defined, it adds to that one.
struct RecurrentGradients {
  Tensor output, hy, cy;
  Tensor input, hx, cx, packed_weights;
};

}  // namespace tenon
