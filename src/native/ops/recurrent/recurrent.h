// What the recurrent operators share.
#pragma once

#include "core/problems/recurrent.h"

namespace tenon::native {

/// Gathers the arguments that every form of the operators has.
struct RecurrentArguments {
  Cell cell;
  const Tensor& input;
  IntArrayRef batch_sizes;  ///< It is empty unless the input is packed.
  const Tensor &hx, &cx;
  TensorList weights;
  bool biased;
  int64_t depth;
  double dropout;
  bool train, bidirectional, batch_first;

  /// Checks the arguments, and returns the run with contiguous inputs but no results yet.
  RecurrentRun describe() const;
  /// Converts a tensor that is laid out like the input to contiguous packed rows.
  Tensor rows_of(const Tensor& sequences) const;
  /// Views packed rows in the layout of the input.
  Tensor sequences_of(const Tensor& rows) const;
};

/// Throws unless the weights have the count, shapes and dtype that the layers need, on `device`.
void check_weights(const RecurrentLayers& layers, TensorList weights, Device device);

/// Returns the values of a batch_sizes tensor, after check_batch_sizes().
std::vector<int64_t> read_batch_sizes(const Tensor& batch_sizes, const Tensor& rows);
/// Throws unless the sizes are positive, never grow, and add up to the number of packed rows.
void check_batch_sizes(IntArrayRef batch_sizes, const Tensor& rows);

/// Allocates the results. Returns whether there is anything to compute.
bool allocate_results(RecurrentRun& run);

/// Fills the run's results with the native kernels.
void run_native_recurrent(const RecurrentRun& run, TensorList weights);
/// Fills them with cuDNN, or returns false if it cannot. `reserve`, if it is given, receives the
/// buffer that the backward pass needs.
bool try_recurrent_in_cudnn(RecurrentRun& run, TensorList weights, Tensor* reserve = nullptr);

struct States {
  Tensor h, c;  ///< Only an LSTM has the cell state `c`.
};

/// Computes the states after one step. `from_input` and `from_hidden` are the two GEMMs' shares of
/// the gates, with their biases, as [N, gates * H]. `after` may be the same tensors as `before`.
void advance_cell(Cell cell, const Tensor& from_input, const Tensor& from_hidden,
                  const States& before, const States& after);

/// These two do the same work as operators that record their gradients. The second sets the
/// results.
States recorded_cell(Cell cell, const Tensor& from_input, const Tensor& from_hidden,
                     const States& before);
void run_recorded_recurrent(RecurrentRun& run, TensorList weights);

}  // namespace tenon::native
