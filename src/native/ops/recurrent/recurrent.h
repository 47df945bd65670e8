// What the recurrent operators share.
#pragma once

#include "core/problems/recurrent.h"

namespace tenon::native {

/// The arguments that every form of the operators has.
struct RecurrentArguments {
  Cell cell;
  const Tensor& input;
  IntArrayRef batch_sizes;  ///< Empty unless the input is packed.
  const Tensor &hx, &cx;
  TensorList weights;
  bool biased;
  int64_t depth;
  double dropout;
  bool train, bidirectional, batch_first;

  /// Checks them all, and lays out the inputs.
  RecurrentRun describe() const;
  /// Contiguous rows from a tensor that is laid out like the input, and the reverse.
  Tensor rows_of(const Tensor& sequences) const;
  Tensor sequences_of(const Tensor& rows) const;
};

void check_weights(const RecurrentLayers& layers, TensorList weights, Device device);

/// The values of a batch_sizes tensor, checked against the packed rows.
std::vector<int64_t> read_batch_sizes(const Tensor& batch_sizes, const Tensor& rows);
void check_batch_sizes(IntArrayRef batch_sizes, const Tensor& rows);

/// Allocates the results. Returns whether there is anything to compute.
bool allocate_results(RecurrentRun& run);

/// Each fills the results.
void run_native_recurrent(const RecurrentRun& run, TensorList weights);
bool try_recurrent_in_cudnn(RecurrentRun& run, TensorList weights, Tensor* reserve = nullptr);

/// One step: `h`, and an LSTM's `c`, from the gates' two halves with their biases, [N, gates * H].
/// The new states may be the old ones.
struct States {
  Tensor h, c;
};
void advance_cell(Cell cell, const Tensor& from_input, const Tensor& from_hidden,
                  const States& before, const States& after);

}  // namespace tenon::native
