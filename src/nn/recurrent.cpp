#include <tenon/context.h>
#include <tenon/from_memory.h>
#include <tenon/nn/init.h>
#include <tenon/nn/recurrent.h>

#include <cmath>

#include "core/shape.h"

namespace tenon::nn {
namespace {

constexpr int64_t kGruGates = 3, kLstmGates = 4;

void draw(TensorList weights, int64_t hidden_size) {
  const double bound = 1 / std::sqrt(hidden_size);
  for (const Tensor& weight : weights) {
    if (weight.defined()) init::uniform_(weight, -bound, bound);
  }
}

bool is_tanh(Choice nonlinearity) {
  TENON_CHECK(nonlinearity == kTanh || nonlinearity == kReLU,
              "expected the nonlinearity kTanh or kReLU");
  return nonlinearity == kTanh;
}

// Calls the operator for these gates. `layout` is a packed input's batch sizes, or nothing.
template <class... Layout, class... Last>
std::tuple<Tensor, LSTMState> run_layers(int64_t gates, const RNNOptions& o, const Tensor& input,
                                         std::tuple<Layout...> layout, TensorList hx,
                                         TensorList weights, bool train, Last... last) {
  return std::apply(
      [&](const auto&... sizes) -> std::tuple<Tensor, LSTMState> {
        if (gates == kLstmGates) {
          const auto [output, h, c] =
              tenon::lstm(input, sizes..., hx, weights, o.bias(), o.num_layers(), o.dropout(),
                          train, o.bidirectional(), last...);
          return {output, {h, c}};
        }
        using Operator = LSTMState (*)(const Tensor&, const Layout&..., const Tensor&, TensorList,
                                       bool, int64_t, double, bool, bool, Last...);
        const Operator chosen = gates == kGruGates          ? Operator{tenon::gru}
                                : is_tanh(o.nonlinearity()) ? Operator{tenon::rnn_tanh}
                                                            : Operator{tenon::rnn_relu};
        const auto [output, h] = chosen(input, sizes..., hx[0], weights, o.bias(), o.num_layers(),
                                        o.dropout(), train, o.bidirectional(), last...);
        return {output, {h, Tensor()}};
      },
      layout);
}

template <class Change>
LSTMState changed(const LSTMState& state, Change change) {
  const auto& [h, c] = state;
  return {h.defined() ? change(h) : h, c.defined() ? change(c) : c};
}

LSTMState reordered(const LSTMState& state, const Tensor& order) {
  return order.defined() ? changed(state, [&](const Tensor& x) { return x.index_select(1, order); })
                         : state;
}

}  // namespace

namespace utils::rnn {

PackedSequence::PackedSequence(Tensor data, Tensor batch_sizes, Tensor sorted_indices,
                               Tensor unsorted_indices)
    : data_(std::move(data)),
      batch_sizes_(std::move(batch_sizes)),
      sorted_(std::move(sorted_indices)),
      unsorted_(std::move(unsorted_indices)) {
  TENON_CHECK(batch_sizes_.is_cpu(), "expected batch_sizes on the cpu, got them on {}",
              batch_sizes_.device());
  if (sorted_.defined() && !unsorted_.defined()) unsorted_ = sorted_.argsort();
}

PackedSequence PackedSequence::to(Device device) const {
  const auto moved = [&](const Tensor& x) { return x.defined() ? x.to(device) : x; };
  return PackedSequence(moved(data_), batch_sizes_, moved(sorted_), moved(unsorted_));
}

PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths, bool batch_first,
                                    bool enforce_sorted) {
  Tensor counts = lengths.to(kCPU, kLong), order;
  if (!enforce_sorted) {
    std::tie(counts, order) = counts.sort(/*dim=*/-1, /*descending=*/true);
    order = order.to(input.device());
  }
  const auto [data, batch_sizes] = tenon::_pack_padded_sequence(
      enforce_sorted ? input : input.index_select(batch_first ? 0 : 1, order), counts, batch_first);
  return PackedSequence(data, batch_sizes, order);
}

std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence& sequence, bool batch_first,
                                               double padding_value,
                                               std::optional<int64_t> total_length) {
  const auto [padded, lengths] = tenon::_pad_packed_sequence(
      sequence.data(), sequence.batch_sizes(), batch_first, padding_value,
      total_length.value_or(sequence.batch_sizes().size(0)));
  const Tensor& order = sequence.unsorted_indices();
  if (!order.defined()) return {padded, lengths};
  return {padded.index_select(batch_first ? 0 : 1, order), lengths.index_select(0, order.cpu())};
}

Tensor pad_sequence(TensorList sequences, bool batch_first, double padding_value) {
  int64_t longest = 0;
  for (const Tensor& sequence : sequences) longest = std::max(longest, sequence.size(0));
  std::vector<Tensor> padded;
  for (const Tensor& sequence : sequences) {
    Shape amounts(2 * sequence.dim(), 0);
    amounts.back() = longest - sequence.size(0);
    padded.push_back(tenon::constant_pad_nd(sequence, amounts, padding_value));
  }
  return tenon::stack(padded, batch_first ? 0 : 1);
}

PackedSequence pack_sequence(TensorList sequences, bool enforce_sorted) {
  std::vector<int64_t> lengths;
  for (const Tensor& sequence : sequences) lengths.push_back(sequence.size(0));
  return pack_padded_sequence(pad_sequence(sequences), tenon::tensor(lengths),
                              /*batch_first=*/false, enforce_sorted);
}

}  // namespace utils::rnn

void RecurrentWeights::register_in(Module& module) {
  const int64_t hidden = options.hidden_size(), projected = options.proj_size();
  TENON_CHECK(hidden > 0 && options.num_layers() > 0,
              "expected a positive hidden_size and num_layers");
  TENON_CHECK(projected == 0 || (gates_ == kLstmGates && projected > 0 && projected < hidden),
              "expected a proj_size only for an LSTM, and below its hidden_size, got {}",
              projected);
  const int64_t directions = options.bidirectional() ? 2 : 1,
                output = projected > 0 ? projected : hidden;
  weights_.clear();
  for (int64_t unit = 0; unit < options.num_layers() * directions; ++unit) {
    const auto add = [&](const char* name, IntArrayRef shape) {
      weights_.push_back(
          module.register_parameter(fmt::format("{}_l{}{}", name, unit / directions,
                                                unit % directions == 1 ? "_reverse" : ""),
                                    tenon::empty(shape)));
    };
    add("weight_ih",
        {gates_ * hidden, unit < directions ? options.input_size() : directions * output});
    add("weight_hh", {gates_ * hidden, output});
    for (const char* name : {"bias_ih", "bias_hh"}) {
      if (options.bias()) add(name, gates_ * hidden);
    }
    if (projected > 0) add("weight_hr", {projected, hidden});
  }
  reset_parameters();
}

void RecurrentWeights::reset_parameters() { draw(weights_, options.hidden_size()); }

void RecurrentWeights::flatten_parameters() {
  if (!weights_[0].is_cuda() || !hasCuDNN()) return;
  const int64_t mode = gates_ == kLstmGates              ? 2
                       : gates_ == kGruGates             ? 3
                       : is_tanh(options.nonlinearity()) ? 1
                                                         : 0;
  const int64_t units = options.num_layers() * (options.bidirectional() ? 2 : 1);
  tenon::_cudnn_rnn_flatten_weight(
      weights_, std::ssize(weights_) / units, options.input_size(), mode, options.hidden_size(),
      options.proj_size(), options.num_layers(), options.batch_first(), options.bidirectional());
}

std::vector<Tensor> RecurrentWeights::filled(const LSTMState& given, const Tensor& input,
                                             int64_t batch) const {
  const auto or_zeros = [&](const Tensor& state, int64_t size) {
    return state.defined()
               ? state
               : input.new_zeros(
                     {options.num_layers() * (options.bidirectional() ? 2 : 1), batch, size});
  };
  std::vector<Tensor> states{or_zeros(std::get<0>(given), weights_[1].size(1))};
  if (gates_ == kLstmGates) states.push_back(or_zeros(std::get<1>(given), options.hidden_size()));
  return states;
}

std::tuple<Tensor, LSTMState> RecurrentWeights::run(const Tensor& input, const LSTMState& first,
                                                    bool is_training) const {
  const int64_t batch_dim = options.batch_first() ? 0 : 1;
  if (input.dim() == 2) {
    const auto [output, last] =
        run(input.unsqueeze(batch_dim),
            changed(first, [](const Tensor& x) { return x.unsqueeze(1); }), is_training);
    return {output.squeeze(batch_dim), changed(last, [](const Tensor& x) { return x.squeeze(1); })};
  }
  return run_layers(gates_, options, input, std::tuple(),
                    filled(first, input, input.size(batch_dim)), weights_, is_training,
                    options.batch_first());
}

std::tuple<utils::rnn::PackedSequence, LSTMState> RecurrentWeights::run(
    const utils::rnn::PackedSequence& input, const LSTMState& first, bool is_training) const {
  const std::vector<Tensor> hx = filled(reordered(first, input.sorted_indices()), input.data(),
                                        input.batch_sizes()[0].item<int64_t>());
  const auto [output, last] = run_layers(
      gates_, options, input.data(), std::tuple(input.batch_sizes()), hx, weights_, is_training);
  return {utils::rnn::PackedSequence(output, input.batch_sizes(), input.sorted_indices(),
                                     input.unsorted_indices()),
          reordered(last, input.unsorted_indices())};
}

void CellWeights::register_in(Module& module) {
  const int64_t rows = gates_ * options.hidden_size();
  weight_ih = module.register_parameter("weight_ih", tenon::empty({rows, options.input_size()}));
  weight_hh = module.register_parameter("weight_hh", tenon::empty({rows, options.hidden_size()}));
  bias_ih = module.register_parameter("bias_ih", options.bias() ? tenon::empty(rows) : Tensor());
  bias_hh = module.register_parameter("bias_hh", options.bias() ? tenon::empty(rows) : Tensor());
  reset_parameters();
}

void CellWeights::reset_parameters() {
  draw({weight_ih, weight_hh, bias_ih, bias_hh}, options.hidden_size());
}

LSTMState CellWeights::run(const Tensor& input, const LSTMState& before) const {
  if (input.dim() == 1)
    return changed(
        run(input.unsqueeze(0), changed(before, [](const Tensor& x) { return x.unsqueeze(0); })),
        [](const Tensor& x) { return x.squeeze(0); });
  const auto or_zeros = [&](const Tensor& state) {
    return state.defined() ? state : input.new_zeros({input.size(0), options.hidden_size()});
  };
  const Tensor h = or_zeros(std::get<0>(before));
  if (gates_ == kLstmGates)
    return tenon::lstm_cell(input, {h, or_zeros(std::get<1>(before))}, weight_ih, weight_hh,
                            bias_ih, bias_hh);
  const auto cell = gates_ == kGruGates               ? tenon::gru_cell
                    : is_tanh(options.nonlinearity()) ? tenon::rnn_tanh_cell
                                                      : tenon::rnn_relu_cell;
  return {cell(input, h, weight_ih, weight_hh, bias_ih, bias_hh), Tensor()};
}

}  // namespace tenon::nn
