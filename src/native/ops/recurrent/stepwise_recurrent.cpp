// The native recurrent layers, for every device. Each step is a GEMM and a fused expression.
#include <tenon/functions.h>

#include "core/problems/packed_weight.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/expression.h"
#include "native/engines/gemm_routing.h"
#include "native/ops/recurrent/recurrent.h"

namespace tenon::native {
namespace {

// Holds the weights of one layer in one direction, ready for the GEMMs.
struct UnitWeights {
  UnitWeights(const RecurrentLayers& layers, TensorList all, int64_t index) {
    const TensorList own = all.slice(index * layers.weights_per_unit(), layers.weights_per_unit());
    input = gemm_operand(own[0]).t();
    hidden = gemm_operand(own[1]).t();
    if (layers.projected_size > 0) projection = gemm_operand(own.back()).t();
    if (!layers.biased) return;
    // A GRU's reset gate scales its hidden bias. In the other cells the two simply add.
    const bool keeps_biases_apart = layers.cell == Cell::kGru;
    input_bias = keeps_biases_apart ? widened(own[2]) : widened(own[2]).add(own[3]);
    if (keeps_biases_apart) hidden_bias = widened(own[3]);
  }

  Tensor input, hidden, projection, input_bias, hidden_bias;
};

// Runs one layer in one direction. `states` starts as hx and cx, and ends as hy and cy. A step
// updates only the rows of the sequences that reach it, so the other rows keep their first or last
// state.
void run_unit(const RecurrentRun& run, const UnitWeights& unit, bool reversed, const Tensor& input,
              const States& states, const Tensor& output) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  const int64_t width = unit.input.size(1);
  const Tensor from_input = input.new_empty({input.size(0), width}, compute);
  multiply_into(from_input, input, unit.input, {.bias = unit.input_bias});
  const Tensor from_hidden = input.new_empty({run.batch_sizes[0], width}, compute);
  const Tensor unprojected = unit.projection.defined()
                                 ? input.new_empty({run.batch_sizes[0], run.layers.hidden_size})
                                 : states.h;

  const int64_t steps = std::ssize(run.batch_sizes);
  // Packing the weight pays if many steps of one batch size share it.
  PackedWeight packed;
  const bool packs = input.is_cpu() && steps >= 8 &&
                     run.batch_sizes[0] == run.batch_sizes[steps - 1] && run.batch_sizes[0] > 1;
  for (int64_t step = 0, done = 0; step < steps; ++step) {
    const int64_t batch = run.batch_sizes[reversed ? steps - 1 - step : step];
    const int64_t first = reversed ? input.size(0) - done - batch : done;
    done += batch;
    const auto active = [&](const Tensor& rows) {
      return rows.defined() ? rows.narrow(0, 0, batch) : rows;
    };
    const States now{active(states.h), active(states.c)};
    multiply_into(active(from_hidden), now.h, unit.hidden,
                  {.bias = unit.hidden_bias, .packed = packs ? &packed : nullptr});
    advance_cell(run.layers.cell, from_input.narrow(0, first, batch), active(from_hidden), now,
                 {active(unprojected), now.c});
    if (unit.projection.defined()) multiply_into(now.h, active(unprojected), unit.projection);
    output.narrow(0, first, batch).copy_(now.h);
  }
}

}  // namespace

void advance_cell(Cell cell, const Tensor& from_input, const Tensor& from_hidden,
                  const States& before, const States& after) {
  const int64_t size = after.h.size(1);
  std::array<Tensor, 4> x, h;
  for (int64_t gate = 0; gate < 4 && (gate + 1) * size <= from_input.size(1); ++gate) {
    x[gate] = from_input.narrow(1, gate * size, size);
    h[gate] = from_hidden.narrow(1, gate * size, size);
  }
  const auto sum = [&](Expression& e, int gate) { return e.input(x[gate]) + e.input(h[gate]); };
  const ScalarType compute = compute_dtype(from_input.scalar_type());
  Expression e(compute, after.h.scalar_type());
  if (cell == Cell::kLstm) {  // The gates are input, forget, cell and output.
    Expression c(compute, after.c.scalar_type());
    (sigmoid(sum(c, 1)) * c.input(before.c) + sigmoid(sum(c, 0)) * tanh(sum(c, 2)))
        .write_to(after.c);
    (sigmoid(sum(e, 3)) * tanh(e.input(after.c))).write_to(after.h);
  } else if (cell == Cell::kGru) {  // The gates are reset, update and new.
    const Term candidate = tanh(e.input(x[2]) + sigmoid(sum(e, 0)) * e.input(h[2]));
    (candidate + sigmoid(sum(e, 1)) * (e.input(before.h) - candidate)).write_to(after.h);
  } else {
    const Term activated = cell == Cell::kRelu ? relu(sum(e, 0)) : tanh(sum(e, 0));
    activated.write_to(after.h);
  }
}

void run_native_recurrent(const RecurrentRun& run, TensorList weights) {
  const RecurrentLayers& layers = run.layers;
  const Tensor h = gemm_operand(run.hy.copy_(run.hx));
  const Tensor c = run.cx.defined() ? widened(run.cy.copy_(run.cx)) : Tensor();
  Tensor rows = gemm_operand(run.input);
  for (int64_t layer = 0; layer < layers.depth; ++layer) {
    if (layer > 0) rows = tenon::dropout(rows, run.dropout, /*train=*/true);
    const bool direct = layer + 1 == layers.depth && rows.scalar_type() == layers.dtype;
    const Tensor output = direct ? run.output : rows.new_empty(run.output.sizes());
    for (int64_t direction = 0; direction < layers.directions; ++direction) {
      const int64_t index = layer * layers.directions + direction;
      run_unit(run, UnitWeights(layers, weights, index), direction == 1, rows,
               {h[index], c.defined() ? c[index] : c},
               output.narrow(1, direction * layers.output_size(), layers.output_size()));
    }
    rows = output;
  }
  run.output.copy_(rows);
  run.hy.copy_(h);
  if (c.defined()) run.cy.copy_(c);
}

}  // namespace tenon::native
