// Recurrent layers through cuDNN.
#include "Config.h"
#include "native/engines/cudnn_wrappers.h"

#if !TENON_CUDNN_ENABLED()

namespace tenon::native {

std::vector<int64_t> cudnn_weight_offsets(const RecurrentLayers&) { return {}; }
bool try_cudnn_recurrent(const RecurrentRun&, Tensor*) { return false; }
bool try_cudnn_recurrent_backward(const RecurrentRun&, const RecurrentGradients&, const Tensor&) {
  return false;
}
Tensor cudnn_dropout_state(double, int64_t, Device) { throw_not_built(OptionalBackend::kCudnn); }

}  // namespace tenon::native

#else

#include "cudnn/recurrent.h"

namespace tenon::native {
namespace {

bool fits(const RecurrentRun& run) {
  constexpr size_t kMostSteps = 65535;
  const RecurrentLayers& layers = run.layers;
  const int64_t widest =
      std::max(layers.input_size, layers.directions * layers.gates() * layers.hidden_size);
  return run.batch_sizes.size() <= kMostSteps && run.input.size(0) * widest <= INT32_MAX &&
         run.dropout < 1;
}

Tensor aligned(const Tensor& tensor) {
  return tensor.defined() && alignment_of(tensor.data_ptr(), 16) < 16 ? tensor.clone() : tensor;
}

RecurrentRun with_aligned_inputs(RecurrentRun run) {
  for (Tensor* tensor : {&run.input, &run.hx, &run.cx, &run.output}) *tensor = aligned(*tensor);
  return run;
}

}  // namespace

std::vector<int64_t> cudnn_weight_offsets(const RecurrentLayers& layers) {
  const int64_t largest =
      layers.gates() * layers.hidden_size * std::max(layers.input_size, 2 * layers.hidden_size);
  if (layers.input_size == 0 || layers.projected_size > layers.hidden_size || largest > INT32_MAX)
    return {};
  return cudnn::weight_offsets(layers);
}

bool try_cudnn_recurrent(const RecurrentRun& run, Tensor* reserve) {
  return fits(run) && cudnn::run_recurrent(with_aligned_inputs(run), reserve);
}

bool try_cudnn_recurrent_backward(const RecurrentRun& run, const RecurrentGradients& gradients,
                                  const Tensor& reserve) {
  RecurrentGradients given = gradients;
  for (Tensor* tensor : {&given.output, &given.hy, &given.cy}) *tensor = aligned(*tensor);
  return fits(run) && cudnn::run_recurrent_backward(with_aligned_inputs(run), given, reserve);
}

Tensor cudnn_dropout_state(double dropout, int64_t seed, Device device) {
  return cudnn::make_dropout_state(dropout, seed, device);
}

}  // namespace tenon::native

#endif
