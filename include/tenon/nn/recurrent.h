// Recurrent layers, and packed sequences.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

/// The options of all three kinds. Only an RNN has a nonlinearity, and only an LSTM a projection.
struct RNNOptions {
  RNNOptions(int64_t input_size, int64_t hidden_size)
      : input_size_(input_size), hidden_size_(hidden_size) {}

  TENON_OPTION(int64_t, input_size);
  TENON_OPTION(int64_t, hidden_size);
  TENON_OPTION(int64_t, num_layers) = 1;
  TENON_OPTION(bool, bias) = true;
  TENON_OPTION(bool, batch_first) = false;
  TENON_OPTION(double, dropout) = 0;
  TENON_OPTION(bool, bidirectional) = false;
  TENON_OPTION(Choice, nonlinearity) = kTanh;
  TENON_OPTION(int64_t, proj_size) = 0;
};
using LSTMOptions = RNNOptions;
using GRUOptions = RNNOptions;

struct RNNCellOptions {
  RNNCellOptions(int64_t input_size, int64_t hidden_size)
      : input_size_(input_size), hidden_size_(hidden_size) {}

  TENON_OPTION(int64_t, input_size);
  TENON_OPTION(int64_t, hidden_size);
  TENON_OPTION(bool, bias) = true;
  TENON_OPTION(Choice, nonlinearity) = kTanh;
};
using LSTMCellOptions = RNNCellOptions;
using GRUCellOptions = RNNCellOptions;

namespace utils::rnn {

/// Holds sequences of different lengths, step by step, with the longest sequence first.
class TENON_API PackedSequence {
 public:
  explicit PackedSequence(Tensor data, Tensor batch_sizes, Tensor sorted_indices = {},
                          Tensor unsorted_indices = {});

  const Tensor& data() const { return data_; }
  const Tensor& batch_sizes() const { return batch_sizes_; }
  /// These are undefined if the sequences came sorted.
  const Tensor& sorted_indices() const { return sorted_; }
  const Tensor& unsorted_indices() const { return unsorted_; }
  PackedSequence to(Device device) const;

 private:
  Tensor data_, batch_sizes_, sorted_, unsorted_;
};

TENON_API PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                              bool batch_first = false, bool enforce_sorted = true);
/// Returns the padded sequences and their lengths.
TENON_API std::tuple<Tensor, Tensor> pad_packed_sequence(
    const PackedSequence& sequence, bool batch_first = false, double padding_value = 0,
    std::optional<int64_t> total_length = nullopt);
TENON_API Tensor pad_sequence(TensorList sequences, bool batch_first = false,
                              double padding_value = 0);
TENON_API PackedSequence pack_sequence(TensorList sequences, bool enforce_sorted = true);

}  // namespace utils::rnn

using LSTMState = std::tuple<Tensor, Tensor>;

/// Holds the weights of recurrent layers with 1, 3 or 4 gates, and runs them.
class TENON_API RecurrentWeights {
 public:
  void reset_parameters();
  /// Moves the weights into one block, which saves cuDNN a copy at each call. Call it after to().
  void flatten_parameters();
  std::vector<Tensor> all_weights() const { return weights_; }

  RNNOptions options;

 protected:
  RecurrentWeights(RNNOptions given, int64_t gates) : options(given), gates_(gates) {}

  void register_in(Module& module);
  /// Returns the output and the last states. An undefined state starts as zeros.
  std::tuple<Tensor, LSTMState> run(const Tensor& input, const LSTMState& first,
                                    bool is_training) const;
  std::tuple<utils::rnn::PackedSequence, LSTMState> run(const utils::rnn::PackedSequence& input,
                                                        const LSTMState& first,
                                                        bool is_training) const;

 private:
  std::vector<Tensor> filled(const LSTMState& given, const Tensor& input, int64_t batch) const;

  int64_t gates_;
  std::vector<Tensor> weights_;
};

template <int64_t kGates>
class RecurrentImpl : public Cloneable<RecurrentImpl<kGates>>, public RecurrentWeights {
 public:
  using State = std::conditional_t<kGates == 4, LSTMState, Tensor>;
  using GivenState = std::conditional_t<kGates == 4, std::optional<LSTMState>, Tensor>;

  RecurrentImpl(int64_t input_size, int64_t hidden_size)
      : RecurrentImpl(RNNOptions(input_size, hidden_size)) {}
  explicit RecurrentImpl(RNNOptions given) : RecurrentWeights(given, kGates) {
    RecurrentImpl::reset();
  }

  void reset() override { register_in(*this); }
  std::tuple<Tensor, State> forward(const Tensor& input, const GivenState& hx = {}) {
    return with_state(input, hx);
  }
  std::tuple<utils::rnn::PackedSequence, State> forward_with_packed_input(
      const utils::rnn::PackedSequence& input, const GivenState& hx = {}) {
    return with_state(input, hx);
  }

 private:
  template <class Sequences>
  std::tuple<Sequences, State> with_state(const Sequences& input, const GivenState& hx) {
    if constexpr (kGates == 4) {
      return run(input, hx.value_or(LSTMState()), this->is_training());
    } else {
      const auto [output, last] = run(input, {hx, Tensor()}, this->is_training());
      return {output, std::get<0>(last)};
    }
  }
};
using RNNImpl = RecurrentImpl<1>;
using GRUImpl = RecurrentImpl<3>;
using LSTMImpl = RecurrentImpl<4>;
TENON_MODULE(RNN);
TENON_MODULE(GRU);
TENON_MODULE(LSTM);

/// Does the same for one step of one layer.
class TENON_API CellWeights {
 public:
  void reset_parameters();

  RNNCellOptions options;
  Tensor weight_ih, weight_hh, bias_ih, bias_hh;

 protected:
  CellWeights(RNNCellOptions given, int64_t gates) : options(given), gates_(gates) {}

  void register_in(Module& module);
  LSTMState run(const Tensor& input, const LSTMState& before) const;

 private:
  int64_t gates_;
};

template <int64_t kGates>
class CellImpl : public Cloneable<CellImpl<kGates>>, public CellWeights {
 public:
  CellImpl(int64_t input_size, int64_t hidden_size)
      : CellImpl(RNNCellOptions(input_size, hidden_size)) {}
  explicit CellImpl(RNNCellOptions given) : CellWeights(given, kGates) { CellImpl::reset(); }

  void reset() override { register_in(*this); }
  typename RecurrentImpl<kGates>::State forward(
      const Tensor& input, const typename RecurrentImpl<kGates>::GivenState& hx = {}) {
    if constexpr (kGates == 4) {
      return run(input, hx.value_or(LSTMState()));
    } else {
      return std::get<0>(run(input, {hx, Tensor()}));
    }
  }
};
using RNNCellImpl = CellImpl<1>;
using GRUCellImpl = CellImpl<3>;
using LSTMCellImpl = CellImpl<4>;
TENON_MODULE(RNNCell);
TENON_MODULE(GRUCell);
TENON_MODULE(LSTMCell);

}  // namespace tenon::nn
