// The recurrent layers as operators that have gradients.
#include <tenon/context.h>
#include <tenon/tensor_operators.h>

#include "cuda/runtime.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/ops/recurrent/recurrent.h"

namespace tenon::native {
namespace {

Tensor first_rows(const Tensor& rows, int64_t count) {
  return !rows.defined() || rows.size(0) == count ? rows : rows.narrow(0, 0, count);
}

// The rows of the sequences that a step does not reach keep their state.
Tensor updated(const Tensor& all, const Tensor& first) {
  if (!all.defined() || all.size(0) == first.size(0)) return first;
  return tenon::cat({first, all.slice(0, first.size(0))});
}

// Runs one layer in one direction, and returns its output. `states` ends as hy and cy.
Tensor run_unit(const RecurrentRun& run, TensorList weights, bool reversed, const Tensor& input,
                States& states) {
  const RecurrentLayers& layers = run.layers;
  const std::vector<Tensor> from_input =
      tenon::linear(input, weights[0], layers.biased ? weights[2] : Tensor())
          .split_with_sizes(run.batch_sizes);
  std::vector<Tensor> outputs(from_input.size());
  for (size_t turn = 0; turn < outputs.size(); ++turn) {
    const size_t step = reversed ? outputs.size() - 1 - turn : turn;
    const int64_t batch = run.batch_sizes[step];
    const States before{first_rows(states.h, batch), first_rows(states.c, batch)};
    const Tensor from_hidden =
        tenon::linear(before.h, weights[1], layers.biased ? weights[3] : Tensor());
    const States after = recorded_cell(layers.cell, from_input[step], from_hidden, before);
    outputs[step] = layers.projected_size > 0 ? tenon::linear(after.h, weights.back()) : after.h;
    states = {updated(states.h, outputs[step]), updated(states.c, after.c)};
  }
  return tenon::cat(outputs);
}

// cuDNN's dropout has a random state of its own, which manual_seed() would not reach.
bool suits_cudnn(const RecurrentRun& run) {
  if (!run.input.is_cuda() || !hasCuDNN() || !globalContext().userEnabledCuDNN()) return false;
  const DeviceGuard guard(run.input.device());
  return run.dropout == 0 && run.input.numel() > 0 && !cudnn_weight_offsets(run.layers).empty();
}

}  // namespace

States recorded_cell(Cell cell, const Tensor& from_input, const Tensor& from_hidden,
                     const States& before) {
  if (cell == Cell::kGru) {  // The gates are reset, update and new.
    const std::vector<Tensor> x = from_input.chunk(3, 1), h = from_hidden.chunk(3, 1);
    const Tensor candidate = x[2].addcmul((x[0] + h[0]).sigmoid(), h[2]).tanh();
    return {candidate.lerp(before.h, (x[1] + h[1]).sigmoid()), {}};
  }
  const Tensor sum = from_input + from_hidden;
  if (cell != Cell::kLstm) return {cell == Cell::kRelu ? sum.relu() : sum.tanh(), {}};
  const std::vector<Tensor> gates = sum.chunk(4, 1);  // They are input, forget, cell and output.
  const Tensor c = (gates[1].sigmoid() * before.c).addcmul(gates[0].sigmoid(), gates[2].tanh());
  return {gates[3].sigmoid() * c.tanh(), c};
}

void run_recorded_recurrent(RecurrentRun& run, TensorList weights) {
  const RecurrentLayers& layers = run.layers;
  if (suits_cudnn(run)) {
    std::tie(run.output, run.hy, run.cy, std::ignore, std::ignore) = tenon::_cudnn_rnn(
        run.input, weights, layers.weights_per_unit(), {}, run.hx, run.cx,
        static_cast<int64_t>(layers.cell), layers.hidden_size, layers.projected_size, layers.depth,
        /*batch_first=*/false, /*dropout=*/0, /*train=*/true, layers.directions == 2,
        run.batch_sizes, {});
    return;
  }
  std::vector<Tensor> last_h, last_c;
  run.output = run.input;
  for (int64_t layer = 0; layer < layers.depth; ++layer) {
    const Tensor rows =
        layer > 0 ? tenon::dropout(run.output, run.dropout, /*train=*/true) : run.input;
    std::vector<Tensor> outputs;
    for (int64_t direction = 0; direction < layers.directions; ++direction) {
      const int64_t unit = layer * layers.directions + direction, count = layers.weights_per_unit();
      States states{run.hx[unit], run.cx.defined() ? run.cx[unit] : Tensor()};
      outputs.push_back(
          run_unit(run, weights.slice(unit * count, count), direction == 1, rows, states));
      last_h.push_back(states.h);
      last_c.push_back(states.c);
    }
    run.output = outputs.size() == 1 ? outputs[0] : tenon::cat(outputs, 1);
  }
  run.hy = tenon::stack(last_h);
  if (run.cx.defined()) run.cy = tenon::stack(last_c);
}

}  // namespace tenon::native
