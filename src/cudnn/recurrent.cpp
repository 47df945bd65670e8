#include "cudnn/recurrent.h"

#include <tenon/context.h>

#include "core/backend.h"
#include "core/lru_cache.h"
#include "cuda/runtime.h"
#include "cudnn/legacy.h"
#include "cudnn/version.h"

namespace tenon::cudnn {
namespace {

Tensor new_bytes(size_t count, Device device) {
  const auto size = static_cast<int64_t>(count);
  return make_tensor(cuda::allocate(size, device.index()), /*borrowed=*/false, size, 1, kByte,
                     device);
}

Owner<cudnnDropoutDescriptor_t> new_dropout() {
  return create(cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor);
}

size_t dropout_state_bytes() {
  size_t bytes = 0;
  check(cudnnDropoutGetStatesSize(current_handle(), &bytes), "cudnnDropoutGetStatesSize");
  return bytes;
}

cudnnMathType_t math_type(ScalarType dtype) {
  if (is_16_bit_float(dtype)) return CUDNN_TENSOR_OP_MATH;
  const bool forbids_tf32 = dtype == kFloat && !globalContext().allowTF32CuDNN();
  return forbids_tf32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
}

class Network {
 public:
  Network(const RecurrentLayers& layers, cudnnRNNAlgo_t algorithm, double dropout = 0,
          const Tensor& state = {}) {
    if (dropout > 0) {
      TENON_CHECK(state.nbytes() == dropout_state_bytes(),
                  "expected a dropout_state of {} bytes, got {}", dropout_state_bytes(),
                  state.nbytes());
      dropout_ = new_dropout();
      check(cudnnRestoreDropoutDescriptor(dropout_.get(), current_handle(),
                                          static_cast<float>(dropout), device_address(state),
                                          state.nbytes(), 0),
            "cudnnRestoreDropoutDescriptor");
    }
    accepted_ = supported(
        cudnnSetRNNDescriptor_v8(
            get(), algorithm, static_cast<cudnnRNNMode_t>(layers.cell),
            layers.biased ? CUDNN_RNN_DOUBLE_BIAS : CUDNN_RNN_NO_BIAS,
            layers.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
            data_type(layers.dtype), data_type(compute_dtype(layers.dtype)),
            math_type(layers.dtype), narrow(layers.input_size), narrow(layers.hidden_size),
            narrow(layers.output_size()), narrow(layers.depth), dropout_.get(),
            CUDNN_RNN_PADDED_IO_DISABLED),
        "cudnnSetRNNDescriptor_v8");
  }

  bool accepted() const { return accepted_; }
  cudnnRNNDescriptor_t get() const { return native_.get(); }

 private:
  Owner<cudnnDropoutDescriptor_t> dropout_{nullptr, nullptr};
  Owner<cudnnRNNDescriptor_t> native_ = create(cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor);
  bool accepted_ = false;
};

// cuDNN numbers the input's gates first, then the hidden state's gates, and then the projection.
int64_t first_linear_layer_id(const RecurrentLayers& layers, WeightRole role) {
  switch (role) {
    case WeightRole::kHidden:
    case WeightRole::kHiddenBias: return layers.gates();
    case WeightRole::kProjection: return 2 * layers.gates();
    case WeightRole::kInput:
    case WeightRole::kInputBias: break;
  }
  return 0;
}

// Asks cuDNN where each weight lies in its packed buffer. cuDNN locates each gate's part
// separately, and the result is empty unless the parts follow each other as they do in ATen.
std::vector<int64_t> ask_for_offsets(const RecurrentLayers& layers) {
  const Network network(layers, CUDNN_RNN_ALGO_STANDARD);
  size_t bytes = 0;
  if (!network.accepted() ||
      !supported(cudnnGetRNNWeightSpaceSize(current_handle(), network.get(), &bytes),
                 "cudnnGetRNNWeightSpaceSize"))
    return {};
  const auto itemsize = static_cast<int64_t>(elementSize(layers.dtype));
  const auto matrix = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  const auto vector = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  alignas(256) static constexpr char kStart = 0;  // cuDNN only computes addresses from it.
  std::vector<int64_t> offsets;
  for (int64_t weight = 0; weight < layers.weights(); ++weight) {
    const WeightRole role = layers.role(weight);
    const int64_t parts = role == WeightRole::kProjection ? 1 : layers.gates();
    const Shape shape = layers.shape(weight);
    const int unit = narrow(weight / layers.weights_per_unit());
    for (int64_t part = 0; part < parts; ++part) {
      const int layer_id = narrow(first_linear_layer_id(layers, role) + part);
      void* matrix_address = nullptr;
      void* bias_address = nullptr;
      check(cudnnGetRNNWeightParams(current_handle(), network.get(), unit, bytes, &kStart, layer_id,
                                    matrix.get(), &matrix_address, vector.get(), &bias_address),
            "cudnnGetRNNWeightParams");
      const void* found = shape.size() == 2 ? matrix_address : bias_address;
      const int64_t offset =
          (reinterpret_cast<intptr_t>(found) - reinterpret_cast<intptr_t>(&kStart)) / itemsize;
      if (part == 0) offsets.push_back(offset);
      if (offset != offsets.back() + part * product(shape) / parts) return {};
    }
  }
  offsets.push_back(static_cast<int64_t>(bytes) / itemsize);
  return offsets;
}

// Holds the descriptors and the buffer sizes of one call.
struct Call {
  Call(const RecurrentRun& run, cudnnRNNAlgo_t algorithm, cudnnForwardMode_t mode)
      : network(run.layers, algorithm, run.dropout, run.dropout_state),
        x(sequences(run, run.input)),
        y(sequences(run, run.output)),
        h(describe(run.hx.sizes(), run.layers.dtype)),
        c(describe((run.cx.defined() ? run.cx : run.hx).sizes(), run.layers.dtype)),
        accepted(network.accepted() &&
                 supported(cudnnGetRNNTempSpaceSizes(current_handle(), network.get(), mode, x.get(),
                                                     &work_bytes, &reserve_bytes),
                           "cudnnGetRNNTempSpaceSizes")) {}

  static Owner<cudnnRNNDataDescriptor_t> sequences(const RecurrentRun& run, const Tensor& rows) {
    std::vector<int> lengths;
    for (size_t step = run.batch_sizes.size(); step > 0; --step)
      lengths.resize(run.batch_sizes[step - 1], static_cast<int>(step));
    auto owner = create(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
    check(cudnnSetRNNDataDescriptor(owner.get(), data_type(run.layers.dtype),
                                    CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, lengths[0],
                                    narrow(std::ssize(lengths)), narrow(rows.size(1)),
                                    lengths.data(), nullptr),
          "cudnnSetRNNDataDescriptor");
    return owner;
  }

  Network network;
  Owner<cudnnRNNDataDescriptor_t> x, y;
  Owner<cudnnTensorDescriptor_t> h, c;
  size_t work_bytes = 0, reserve_bytes = 0;
  bool accepted;
};

// cuDNN's persistent kernels keep the hidden weights on the chip, which saves the launches of every
// time step. They take only sequences of equal lengths, and cuDNN refuses them for weights that do
// not fit.
cudnnRNNAlgo_t preferred_algorithm(const RecurrentRun& run, bool trains) {
  const RecurrentLayers& layers = run.layers;
  const int64_t batch = run.batch_sizes[0];
  const cuda::DeviceProperties& gpu = cuda::properties();
  const bool has_equal_steps = run.batch_sizes.size() > 1 && run.batch_sizes.back() == batch;
  if (!has_persistent_rnn(gpu.architecture, gpu.multiprocessors) || !has_equal_steps ||
      layers.projected_size > 0 || layers.dtype == kDouble)
    return CUDNN_RNN_ALGO_STANDARD;
  // The kernel that spans the GPU has fast arithmetic only in float16 with a hidden size that is a
  // multiple of 128. Otherwise it wins only while launches take most of a step's time.
  const bool is_fast = layers.dtype == kHalf && layers.hidden_size % 128 == 0;
  if (is_fast ? batch <= 128 : batch <= 8 && layers.hidden_size <= 512)
    return CUDNN_RNN_ALGO_PERSIST_STATIC;
  // The other keeps all the weights in each block. These are cuDNN's limits for it.
  const int64_t largest = (layers.gates() == 1 ? 2 : 1) * (trains ? 128 : 192);
  return layers.hidden_size <= largest ? CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H
                                       : CUDNN_RNN_ALGO_STANDARD;
}

// The backward pass must use the same algorithm as the forward pass. The reserve buffer is padded
// so that its size modulo kTagModulus is that algorithm's number.
constexpr size_t kTagModulus = 4;
size_t tagged_reserve_size(const Call& call, cudnnRNNAlgo_t algorithm) {
  return (call.reserve_bytes / kTagModulus + 1) * kTagModulus + algorithm;
}

bool run_forward(const RecurrentRun& run, cudnnRNNAlgo_t algorithm, Tensor* reserve) {
  const cudnnForwardMode_t mode =
      reserve != nullptr ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE;
  const Call call(run, algorithm, mode);
  if (!call.accepted) return false;
  const cuda::Scratch work(static_cast<int64_t>(call.work_bytes));
  const Tensor kept = reserve != nullptr
                          ? new_bytes(tagged_reserve_size(call, algorithm), run.input.device())
                          : Tensor();
  const bool done = supported(
      cudnnRNNForward(current_handle(), call.network.get(), mode, nullptr, call.x.get(),
                      device_address(run.input), call.y.get(), device_address(run.output),
                      call.h.get(), device_address(run.hx), device_address(run.hy), call.c.get(),
                      device_address(run.cx), device_address(run.cy), run.packed_weights.nbytes(),
                      device_address(run.packed_weights), call.work_bytes, work.data(),
                      kept.defined() ? call.reserve_bytes : 0, device_address(kept)),
      "cudnnRNNForward");
  if (done && reserve != nullptr) *reserve = kept;
  return note_backend_if(done, Backend::kCudnn);
}

}  // namespace

std::vector<int64_t> weight_offsets(const RecurrentLayers& layers) {
  thread_local LruCache<std::vector<int64_t>> known(256);
  const CacheKey key{static_cast<int64_t>(layers.cell),
                     static_cast<int64_t>(layers.dtype),
                     layers.input_size,
                     layers.hidden_size,
                     layers.projected_size,
                     layers.depth,
                     layers.directions,
                     layers.biased ? 1 : 0};
  return known.get(key, [&] { return ask_for_offsets(layers); });
}

bool run_recurrent(const RecurrentRun& run, Tensor* reserve) {
  const cudnnRNNAlgo_t preferred = preferred_algorithm(run, /*trains=*/reserve != nullptr);
  return (preferred != CUDNN_RNN_ALGO_STANDARD && run_forward(run, preferred, reserve)) ||
         run_forward(run, CUDNN_RNN_ALGO_STANDARD, reserve);
}

bool run_recurrent_backward(const RecurrentRun& run, const RecurrentGradients& gradients,
                            const Tensor& reserve) {
  const auto tag = static_cast<cudnnRNNAlgo_t>(reserve.nbytes() % kTagModulus);
  const cudnnRNNAlgo_t algorithm =
      tag == CUDNN_RNN_ALGO_PERSIST_DYNAMIC ? CUDNN_RNN_ALGO_STANDARD : tag;
  const Call call(run, algorithm, CUDNN_FWD_MODE_TRAINING);
  if (!call.accepted) return false;
  TENON_CHECK(reserve.is_contiguous() && reserve.nbytes() == tagged_reserve_size(call, algorithm),
              "expected the forward pass's reserve of {} bytes, got {}",
              tagged_reserve_size(call, algorithm), reserve.nbytes());
  const cuda::Scratch work(static_cast<int64_t>(call.work_bytes));
  const bool done = supported(
      cudnnRNNBackwardData_v8(
          current_handle(), call.network.get(), nullptr, call.y.get(), device_address(run.output),
          device_address(gradients.output), call.x.get(), device_address(gradients.input),
          call.h.get(), device_address(run.hx), device_address(gradients.hy),
          device_address(gradients.hx), call.c.get(), device_address(run.cx),
          device_address(gradients.cy), device_address(gradients.cx), run.packed_weights.nbytes(),
          device_address(run.packed_weights), call.work_bytes, work.data(), call.reserve_bytes,
          device_address(reserve)),
      "cudnnRNNBackwardData_v8");
  if (!note_backend_if(done, Backend::kCudnn) || !gradients.packed_weights.defined()) return done;
  return supported(cudnnRNNBackwardWeights_v8(
                       current_handle(), call.network.get(), CUDNN_WGRAD_MODE_ADD, nullptr,
                       call.x.get(), device_address(run.input), call.h.get(),
                       device_address(run.hx), call.y.get(), device_address(run.output),
                       gradients.packed_weights.nbytes(), device_address(gradients.packed_weights),
                       call.work_bytes, work.data(), call.reserve_bytes, device_address(reserve)),
                   "cudnnRNNBackwardWeights_v8");
}

Tensor make_dropout_state(double dropout, int64_t seed, Device device) {
  Tensor state = new_bytes(dropout_state_bytes(), device);
  check(
      cudnnSetDropoutDescriptor(new_dropout().get(), current_handle(), static_cast<float>(dropout),
                                device_address(state), state.nbytes(), seed),
      "cudnnSetDropoutDescriptor");
  return state;
}

}  // namespace tenon::cudnn
