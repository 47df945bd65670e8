#include "cudnn/graph.h"

namespace tenon::cudnn {
namespace {

std::vector<Descriptor> ask_heuristic(const Descriptor& graph, const Target& target,
                                      cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (target.described != nullptr)
    heuristic.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *target.described);
  if (!heuristic.try_finalize()) return {};
  std::vector<Descriptor> configs;
  std::vector<cudnnBackendDescriptor_t> natives(
      heuristic.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr));
  if (natives.empty()) return {};
  for (cudnnBackendDescriptor_t& native : natives)
    native = configs.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).native();
  const int64_t count = heuristic.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                      natives.size(), natives.data());
  configs.erase(configs.begin() + std::min<int64_t>(count, std::ssize(configs)), configs.end());
  return configs;
}

// Holds the numerical and behaviour notes with which cuDNN describes an engine.
class Notes {
 public:
  explicit Notes(const Descriptor& config) {
    const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendDescriptor_t native = engine.native();
    config.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &native);
    numerical_.resize(engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                 numerical_.size(), numerical_.data()));
    behavior_.resize(engine.get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                behavior_.size(), behavior_.data()));
  }

  bool allowed(const EnginePolicy& policy, ScalarType dtype) const {
    if (has(numerical_, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)) return false;
    if (policy.deterministic && has(numerical_, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC))
      return false;
    const bool uses_tf32 = dtype == kFloat && has(numerical_, CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
    return policy.allow_tf32 || !uses_tf32;
  }
  bool compiles() const { return has(behavior_, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION); }

 private:
  // This exceeds the kinds of note, with room for later releases.
  static constexpr size_t kRoom = 32;

  template <class Note>
  static bool has(const std::vector<Note>& notes, Note note) {
    return std::find(notes.begin(), notes.end(), note) != notes.end();
  }

  std::vector<cudnnBackendNumericalNote_t> numerical_ =
      std::vector<cudnnBackendNumericalNote_t>(kRoom);
  std::vector<cudnnBackendBehaviorNote_t> behavior_ =
      std::vector<cudnnBackendBehaviorNote_t>(kRoom);
};

}  // namespace

Descriptor& Graph::add(cudnnBackendDescriptorType_t kind) { return parts_.emplace_back(kind); }

Descriptor& Graph::add_operation(cudnnBackendDescriptorType_t kind) {
  operations_.push_back(&add(kind));
  return parts_.back();
}

const Descriptor& Graph::tensor(int64_t id, ScalarType dtype, IntArrayRef sizes,
                                IntArrayRef strides, int64_t alignment, Storage storage) {
  if (storage != kVirtual) ids_.push_back(id);
  return add(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, storage == kVirtual)
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, storage == kHost);
}

std::vector<Descriptor> Graph::engines(const Target& target, const EnginePolicy& policy,
                                       ScalarType dtype, bool may_compile) {
  Descriptor& whole = add(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  whole.set_children(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations_);
  if (target.handle != nullptr)
    whole.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, target.handle);
  if (!whole.try_finalize()) return {};

  std::vector<Descriptor> ready;
  std::vector<Descriptor> compiling;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (Descriptor& config : ask_heuristic(whole, target, mode)) {
      const Notes notes(config);
      if (!notes.allowed(policy, dtype)) continue;
      std::vector<Descriptor>& list = notes.compiles() ? compiling : ready;
      list.push_back(std::move(config));
    }
  }
  if (may_compile) std::move(compiling.begin(), compiling.end(), std::back_inserter(ready));
  return ready;
}

}  // namespace tenon::cudnn
