// The recurrent operators: their checks, and the choice of back end.
#include "native/ops/recurrent/recurrent.h"

#include <tenon/context.h>
#include <tenon/functions.h>

#include "autograd/recording.h"
#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"

namespace tenon::native {
namespace {

using LayerResults = std::tuple<Tensor, Tensor, Tensor>;

void check_like(const char* name, const Tensor& tensor, IntArrayRef shape, ScalarType dtype,
                Device device) {
  TENON_CHECK(tensor.defined(), "expected {}, got an undefined tensor", name);
  TENON_CHECK(tensor.sizes() == shape && tensor.scalar_type() == dtype && tensor.device() == device,
              "expected {} of shape {} and dtype {} on {}, got {} and {} on {}", name, shape, dtype,
              device, tensor.sizes(), tensor.dtype(), tensor.device());
}

void check_two_states(TensorList hx) {
  TENON_CHECK(hx.size() == 2, "expected hx to hold the hidden and the cell state, got {} tensors",
              hx.size());
}

// cuDNN's dropout has a random state of its own, which manual_seed() would not reach.
bool chooses_cudnn(const RecurrentRun& run) {
  return run.input.is_cuda() && globalContext().userEnabledCuDNN() && run.dropout == 0;
}

// Returns the output, hy and cy. Only an LSTM has the last.
LayerResults run_layers(const RecurrentArguments& arguments) {
  RecurrentRun run = arguments.describe();
  if (autograd::records(run.input, run.hx, run.cx, arguments.weights)) {
    run_recorded_recurrent(run, arguments.weights);
  } else if (allocate_results(run)) {
    const DeviceGuard guard(run.input.device());
    const bool done = chooses_cudnn(run) && try_recurrent_in_cudnn(run, arguments.weights);
    if (!done) run_native_recurrent(run, arguments.weights);
  }
  return {arguments.sequences_of(run.output), run.hy, run.cy};
}

LayerResults run_padded(Cell cell, const Tensor& input, const States& first, TensorList params,
                        bool has_biases, int64_t num_layers, double dropout, bool train,
                        bool bidirectional, bool batch_first) {
  return run_layers({.cell = cell,
                     .input = input,
                     .batch_sizes = {},
                     .hx = first.h,
                     .cx = first.c,
                     .weights = params,
                     .biased = has_biases,
                     .depth = num_layers,
                     .dropout = dropout,
                     .train = train,
                     .bidirectional = bidirectional,
                     .batch_first = batch_first});
}

LayerResults run_packed(Cell cell, const Tensor& data, const Tensor& batch_sizes,
                        const States& first, TensorList params, bool has_biases, int64_t num_layers,
                        double dropout, bool train, bool bidirectional) {
  const std::vector<int64_t> sizes = read_batch_sizes(batch_sizes, data);
  return run_layers({.cell = cell,
                     .input = data,
                     .batch_sizes = sizes,
                     .hx = first.h,
                     .cx = first.c,
                     .weights = params,
                     .biased = has_biases,
                     .depth = num_layers,
                     .dropout = dropout,
                     .train = train,
                     .bidirectional = bidirectional,
                     .batch_first = false});
}

States run_cell(Cell cell, const Tensor& input, const States& before, const Tensor& w_ih,
                const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {
  TENON_CHECK(input.dim() == 2 && w_hh.dim() == 2,
              "expected input and w_hh to have 2 dimensions, got shapes {} and {}", input.sizes(),
              w_hh.sizes());
  const ScalarType dtype = input.scalar_type();
  const RecurrentLayers layers{.cell = cell,
                               .dtype = dtype,
                               .input_size = input.size(1),
                               .hidden_size = w_hh.size(1),
                               .projected_size = 0,
                               .depth = 1,
                               .directions = 1,
                               .biased = true};
  const Shape state{input.size(0), layers.hidden_size};
  const Device device = input.device();
  check_like("hx", before.h, state, dtype, device);
  if (cell == Cell::kLstm) check_like("the cell state", before.c, state, dtype, device);
  check_like("w_ih", w_ih, layers.shape(0), dtype, device);
  check_like("w_hh", w_hh, layers.shape(1), dtype, device);
  if (b_ih.defined()) check_like("b_ih", b_ih, layers.shape(2), dtype, device);
  if (b_hh.defined()) check_like("b_hh", b_hh, layers.shape(3), dtype, device);
  if (autograd::records(input, before.h, before.c, w_ih, w_hh, b_ih, b_hh))
    return recorded_cell(cell, tenon::linear(input, w_ih, b_ih),
                         tenon::linear(before.h, w_hh, b_hh), before);
  States after{input.new_empty(state), cell == Cell::kLstm ? input.new_empty(state) : Tensor()};
  if (after.h.numel() > 0)
    advance_cell(cell, tenon::linear(input, w_ih, b_ih), tenon::linear(before.h, w_hh, b_hh),
                 before, after);
  return after;
}

}  // namespace

void check_weights(const RecurrentLayers& layers, TensorList weights, Device device) {
  TENON_CHECK(layers.depth > 0 && layers.depth <= std::ssize(weights) &&
                  layers.weights() == std::ssize(weights),
              "expected {} weights for each of {} layers in {} directions, got {}",
              layers.weights_per_unit(), layers.depth, layers.directions, weights.size());
  TENON_CHECK(layers.hidden_size > 0 && layers.projected_size >= 0 &&
                  (layers.projected_size == 0 || layers.cell == Cell::kLstm),
              "expected a positive hidden size, and a projection only in an LSTM, got {} and {}",
              layers.hidden_size, layers.projected_size);
  constexpr const char* kRoles[] = {"w_ih", "w_hh", "b_ih", "b_hh", "w_hr"};
  for (int64_t i = 0; i < layers.weights(); ++i)
    check_like(kRoles[static_cast<int>(layers.role(i))], weights[i], layers.shape(i), layers.dtype,
               device);
}

RecurrentRun RecurrentArguments::describe() const {
  const bool packed = !batch_sizes.empty();
  TENON_CHECK(input.dim() == (packed ? 2 : 3), "expected an input of {} dimensions, got shape {}",
              packed ? 2 : 3, input.sizes());
  TENON_CHECK(dropout >= 0 && dropout <= 1, "expected dropout in [0, 1], got {}", dropout);
  const bool lstm = cell == Cell::kLstm;
  TENON_CHECK(lstm == cx.defined(), "expected a cell state for an LSTM, and for nothing else");
  // With a projection, only the cell state has the hidden size.
  const Tensor& inner = lstm ? cx : hx;
  TENON_CHECK(hx.dim() == 3 && inner.dim() == 3,
              "expected states of [layers * directions, batch, size], got shape {}",
              (hx.dim() == 3 ? inner : hx).sizes());
  std::vector<int64_t> sizes = batch_sizes.vec();
  if (packed) {
    check_batch_sizes(batch_sizes, input);
  } else {
    sizes.assign(input.size(batch_first ? 1 : 0), input.size(batch_first ? 0 : 1));
    TENON_CHECK(!sizes.empty(), "expected at least one step, got an input of shape {}",
                input.sizes());
  }
  const RecurrentLayers layers{.cell = cell,
                               .dtype = input.scalar_type(),
                               .input_size = input.size(-1),
                               .hidden_size = inner.size(2),
                               .projected_size = hx.size(2) != inner.size(2) ? hx.size(2) : 0,
                               .depth = depth,
                               .directions = bidirectional ? 2 : 1,
                               .biased = biased};
  check_weights(layers, weights, input.device());
  check_like("hx", hx, {layers.units(), sizes[0], layers.output_size()}, layers.dtype,
             input.device());
  if (lstm)
    check_like("the cell state", cx, {layers.units(), sizes[0], layers.hidden_size}, layers.dtype,
               input.device());
  return {.layers = layers,
          .batch_sizes = std::move(sizes),
          .input = rows_of(input),
          .hx = hx.contiguous(),
          .cx = lstm ? cx.contiguous() : cx,
          .dropout = train && depth > 1 ? dropout : 0};
}

Tensor RecurrentArguments::rows_of(const Tensor& sequences) const {
  if (!batch_sizes.empty()) return sequences.contiguous();
  return (batch_first ? sequences.transpose(0, 1) : sequences).contiguous().flatten(0, 1);
}

Tensor RecurrentArguments::sequences_of(const Tensor& rows) const {
  if (!batch_sizes.empty()) return rows;
  if (!batch_first) return rows.view({input.size(0), input.size(1), rows.size(1)});
  return rows.view({input.size(1), input.size(0), rows.size(1)}).transpose(0, 1);
}

bool allocate_results(RecurrentRun& run) {
  run.output =
      run.input.new_empty({run.input.size(0), run.layers.directions * run.layers.output_size()});
  run.hy = run.hx.new_empty(run.hx.sizes());
  if (run.cx.defined()) run.cy = run.cx.new_empty(run.cx.sizes());
  return !run.input.is_meta() && run.output.numel() > 0;
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, TensorList hx, TensorList params,
                                        bool has_biases, int64_t num_layers, double dropout,
                                        bool train, bool bidirectional, bool batch_first) {
  check_two_states(hx);
  return run_padded(Cell::kLstm, input, {hx[0], hx[1]}, params, has_biases, num_layers, dropout,
                    train, bidirectional, batch_first);
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& data, const Tensor& batch_sizes,
                                        TensorList hx, TensorList params, bool has_biases,
                                        int64_t num_layers, double dropout, bool train,
                                        bool bidirectional) {
  check_two_states(hx);
  return run_packed(Cell::kLstm, data, batch_sizes, {hx[0], hx[1]}, params, has_biases, num_layers,
                    dropout, train, bidirectional);
}

std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih,
                                     const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {
  check_two_states(hx);
  const States after = run_cell(Cell::kLstm, input, {hx[0], hx[1]}, w_ih, w_hh, b_ih, b_hh);
  return {after.h, after.c};
}

// This defines the operators of a cell that has a hidden state, but no cell state.
#define TENON_ONE_STATE(name, cell)                                                                \
  std::tuple<Tensor, Tensor> name(const Tensor& input, const Tensor& hx, TensorList params,        \
                                  bool has_biases, int64_t num_layers, double dropout, bool train, \
                                  bool bidirectional, bool batch_first) {                          \
    const auto [output, hy, cy] =                                                                  \
        run_padded(cell, input, {hx, {}}, params, has_biases, num_layers, dropout, train,          \
                   bidirectional, batch_first);                                                    \
    return {output, hy};                                                                           \
  }                                                                                                \
  std::tuple<Tensor, Tensor> name(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx, \
                                  TensorList params, bool has_biases, int64_t num_layers,          \
                                  double dropout, bool train, bool bidirectional) {                \
    const auto [output, hy, cy] =                                                                  \
        run_packed(cell, data, batch_sizes, {hx, {}}, params, has_biases, num_layers, dropout,     \
                   train, bidirectional);                                                          \
    return {output, hy};                                                                           \
  }                                                                                                \
  Tensor name##_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih,                    \
                     const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {                 \
    return run_cell(cell, input, {hx, {}}, w_ih, w_hh, b_ih, b_hh).h;                              \
  }
TENON_ONE_STATE(gru, Cell::kGru)
TENON_ONE_STATE(rnn_tanh, Cell::kTanh)
TENON_ONE_STATE(rnn_relu, Cell::kRelu)

}  // namespace tenon::native
