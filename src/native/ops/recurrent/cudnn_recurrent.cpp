// ATen's _cudnn_rnn operators, and packing weights as cuDNN wants them.
#include <tenon/from_memory.h>
#include <tenon/functions.h>

#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/ops/recurrent/recurrent.h"

namespace tenon::native {
namespace {

Cell cell_of(int64_t mode) {
  TENON_CHECK(mode >= 0 && mode <= 3,
              "expected a mode of 0 (relu), 1 (tanh), 2 (LSTM) or 3 (GRU), got {}", mode);
  return static_cast<Cell>(mode);
}

// `weight_stride0` counts the weights of one layer in one direction: 2 matrices, 2 optional biases
// and an optional projection.
bool is_biased(int64_t weight_stride0) {
  TENON_CHECK(weight_stride0 >= 2 && weight_stride0 <= 5,
              "expected a weight_stride0 from 2 to 5, got {}", weight_stride0);
  return weight_stride0 >= 4;
}

void check_sizes(const RecurrentLayers& layers, int64_t hidden_size, int64_t proj_size) {
  TENON_CHECK(layers.hidden_size == hidden_size && layers.projected_size == proj_size,
              "expected the states' hidden_size and proj_size, {} and {}, got {} and {}",
              layers.hidden_size, layers.projected_size, hidden_size, proj_size);
}

std::vector<Tensor> views_of(const Tensor& buffer, const RecurrentLayers& layers,
                             IntArrayRef offsets) {
  std::vector<Tensor> views;
  for (int64_t i = 0; i < layers.weights(); ++i) {
    const Shape shape = layers.shape(i);
    views.push_back(make_view(buffer, shape, dense_strides(shape), offsets[i]));
  }
  return views;
}

Tensor pack(TensorList weights, const RecurrentLayers& layers, IntArrayRef offsets) {
  Tensor buffer = weights[0].new_zeros(offsets.back());
  const std::vector<Tensor> views = views_of(buffer, layers, offsets);
  for (size_t i = 0; i < weights.size(); ++i) views[i].copy_(weights[i]);
  return buffer;
}

// Returns the buffer that already holds the weights in cuDNN's layout, or an undefined tensor. It
// compares addresses, since weights that another library has packed come with a storage each.
Tensor find_packed(TensorList weights, IntArrayRef offsets) {
  const int64_t itemsize = weights[0].element_size();
  char* const start = impl(weights[0]).data() - offsets[0] * itemsize;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!weights[i].is_contiguous() || device_address(weights[i]) != start + offsets[i] * itemsize)
      return {};
  }
  if (alignment_of(start, 16) < 16) return {};
  const Memory& memory = impl(weights[0]).storage->memory;
  const int64_t first = weights[0].storage_offset() - offsets[0];
  if (first >= 0 && (first + offsets.back()) * itemsize <= memory.bytes)
    return make_view(weights[0], offsets.back(), 1, first);
  return from_blob(
      start, offsets.back(), [kept = weights.vec()](void*) {}, weights[0].options());
}

// Sets `run.packed_weights`, copying the weights unless they are packed already. Returns their
// offsets, or nothing if cuDNN lacks the layers.
std::vector<int64_t> provide_weights(RecurrentRun& run, TensorList weights) {
  std::vector<int64_t> offsets = cudnn_weight_offsets(run.layers);
  if (offsets.empty()) return offsets;
  run.packed_weights = find_packed(weights, offsets);
  if (!run.packed_weights.defined()) run.packed_weights = pack(weights, run.layers, offsets);
  return offsets;
}

void provide_dropout_state(RecurrentRun& run, const Tensor& state) {
  if (run.dropout == 0) return;
  TENON_CHECK(state.defined() && state.scalar_type() == kByte && state.is_contiguous(),
              "expected a dropout_state from _cudnn_init_dropout_state, for a dropout of {}",
              run.dropout);
  run.dropout_state = state;
}

}  // namespace

bool try_recurrent_in_cudnn(RecurrentRun& run, TensorList weights, Tensor* reserve) {
  return !provide_weights(run, weights).empty() && try_cudnn_recurrent(run, reserve);
}

Tensor cudnn_rnn_flatten_weight(TensorList weight_arr, int64_t weight_stride0, int64_t input_size,
                                int64_t mode, int64_t hidden_size, int64_t proj_size,
                                int64_t num_layers, bool, bool bidirectional) {
  TENON_CHECK(!weight_arr.empty(), "expected some weights, got none");
  const Tensor& first = weight_arr[0];
  check_cudnn_device("weight_arr", first.device());
  check_dtype("weight_arr", first, kFloatingDtypes);
  const RecurrentLayers layers{.cell = cell_of(mode),
                               .dtype = first.scalar_type(),
                               .input_size = input_size,
                               .hidden_size = hidden_size,
                               .projected_size = proj_size,
                               .depth = num_layers,
                               .directions = bidirectional ? 2 : 1,
                               .biased = is_biased(weight_stride0)};
  check_weights(layers, weight_arr, first.device());
  const DeviceGuard guard(first.device());
  std::vector<int64_t> offsets =
      first.is_meta() ? std::vector<int64_t>() : cudnn_weight_offsets(layers);
  if (offsets.empty()) {  // The native kernels will run, and take any layout.
    offsets.push_back(0);
    for (const Tensor& weight : weight_arr) offsets.push_back(offsets.back() + weight.numel());
  }
  Tensor buffer = pack(weight_arr, layers, offsets);
  const std::vector<Tensor> views = views_of(buffer, layers, offsets);
  for (size_t i = 0; i < views.size(); ++i) {
    std::swap(impl(weight_arr[i]).storage, impl(views[i]).storage);
    impl(weight_arr[i]).set_geometry(views[i].sizes(), views[i].strides(), offsets[i]);
  }
  return buffer;
}

Tensor cudnn_init_dropout_state(double dropout, bool train, int64_t dropout_seed,
                                TensorOptions options) {
  check_cudnn_device("the state", options.device());
  TENON_CHECK(dropout >= 0 && dropout <= 1, "expected dropout in [0, 1], got {}", dropout);
  TENON_CHECK(!options.has_dtype() || options.dtype() == kByte, "expected a dtype of uint8, got {}",
              options.dtype());
  Tensor state = tenon::empty(0, options.dtype(kByte));
  const DeviceGuard guard(state.device());
  if (!train || dropout == 0 || state.is_meta()) return state;
  return cudnn_dropout_state(dropout, dropout_seed, state.device());
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> cudnn_rnn(
    const Tensor& input, TensorList weight, int64_t weight_stride0, const Tensor&, const Tensor& hx,
    const Tensor& cx, int64_t mode, int64_t hidden_size, int64_t proj_size, int64_t num_layers,
    bool batch_first, double dropout, bool train, bool bidirectional, IntArrayRef batch_sizes,
    const Tensor& dropout_state) {
  check_cudnn_device("input", input.device());
  const RecurrentArguments arguments{.cell = cell_of(mode),
                                     .input = input,
                                     .batch_sizes = batch_sizes,
                                     .hx = hx,
                                     .cx = cx,
                                     .weights = weight,
                                     .biased = is_biased(weight_stride0),
                                     .depth = num_layers,
                                     .dropout = dropout,
                                     .train = train,
                                     .bidirectional = bidirectional,
                                     .batch_first = batch_first};
  RecurrentRun run = arguments.describe();
  check_sizes(run.layers, hidden_size, proj_size);
  provide_dropout_state(run, dropout_state);
  Tensor reserve = input.new_empty(0, kByte);
  const DeviceGuard guard(input.device());
  if (allocate_results(run) && !try_recurrent_in_cudnn(run, weight, train ? &reserve : nullptr))
    run_native_recurrent(run, weight);
  const auto or_empty = [&](const Tensor& tensor) {
    return tensor.defined() ? tensor : input.new_empty(0);
  };
  return {arguments.sequences_of(run.output), run.hy, or_empty(run.cy), reserve,
          or_empty(run.packed_weights)};
}

std::tuple<Tensor, Tensor, Tensor, std::vector<Tensor>> cudnn_rnn_backward(
    const Tensor& input, TensorList weight, int64_t weight_stride0, const Tensor&, const Tensor& hx,
    const Tensor& cx, const Tensor& output, const Tensor& grad_output, const Tensor& grad_hy,
    const Tensor& grad_cy, int64_t mode, int64_t hidden_size, int64_t proj_size, int64_t num_layers,
    bool batch_first, double dropout, bool train, bool bidirectional, IntArrayRef batch_sizes,
    const Tensor& dropout_state, const Tensor& reserve, std::array<bool, 4> output_mask) {
  check_cudnn_device("input", input.device());
  TENON_CHECK(train, "expected train to be true, in the forward pass too");
  const RecurrentArguments arguments{.cell = cell_of(mode),
                                     .input = input,
                                     .batch_sizes = batch_sizes,
                                     .hx = hx,
                                     .cx = cx,
                                     .weights = weight,
                                     .biased = is_biased(weight_stride0),
                                     .depth = num_layers,
                                     .dropout = dropout,
                                     .train = train,
                                     .bidirectional = bidirectional,
                                     .batch_first = batch_first};
  RecurrentRun run = arguments.describe();
  check_sizes(run.layers, hidden_size, proj_size);
  provide_dropout_state(run, dropout_state);
  Shape shape(input.sizes());
  shape.back() = run.layers.directions * run.layers.output_size();
  const auto checked = [&](const char* name, const Tensor& tensor, IntArrayRef sizes) {
    check_shape(name, tensor, sizes);
    check_same_dtype(name, tensor, "input", input);
    return tensor.defined() ? tensor : input.new_zeros(sizes);
  };
  const auto like = [](const Tensor& model) {
    return model.defined() ? model.new_empty(model.sizes()) : model;
  };
  run.output = arguments.rows_of(checked("output", output, shape));
  RecurrentGradients gradients{
      .output = arguments.rows_of(checked("grad_output", grad_output, shape)),
      .hy = checked("grad_hy", grad_hy, hx.sizes()).contiguous(),
      .cy = cx.defined() ? checked("grad_cy", grad_cy, cx.sizes()).contiguous() : cx,
      .input = like(run.input),
      .hx = like(hx),
      .cx = like(cx),
      .packed_weights = {}};
  std::vector<Tensor> grad_weights;
  if (input.is_meta() || run.output.numel() == 0) {
    for (size_t i = 0; output_mask[3] && i < weight.size(); ++i)
      grad_weights.push_back(tenon::zeros_like(weight[i]));
  } else {
    const DeviceGuard guard(input.device());
    const std::vector<int64_t> offsets = provide_weights(run, weight);
    TENON_CHECK(!offsets.empty(), "cuDNN has no such layers in {}, and there is no native gradient",
                input.dtype());
    if (output_mask[3]) {
      gradients.packed_weights = input.new_zeros(offsets.back());
      grad_weights = views_of(gradients.packed_weights, run.layers, offsets);
    }
    TENON_CHECK(try_cudnn_recurrent_backward(run, gradients, reserve),
                "cuDNN has no gradient for an input of shape {}", input.sizes());
  }
  return {arguments.sequences_of(gradients.input), gradients.hx, gradients.cx, grad_weights};
}

}  // namespace tenon::native
