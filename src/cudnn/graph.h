// Describing operations to cuDNN's graph API, and asking it for engines.
#pragma once

#include <deque>

#include "core/problems/conv_geometry.h"
#include "cudnn/descriptor.h"

namespace tenon::cudnn {

/// What plans are made for: a GPU through its handle, or one that is only described.
struct Target {
  cudnnHandle_t handle = nullptr;
  const Descriptor* described = nullptr;
};

/// Alignment matters to cuDNN's engines up to this many bytes.
inline constexpr int64_t kFullAlignment = 16;

/// Owns the descriptors of one problem, which must outlive its plans.
class Graph {
 public:
  enum Storage { kDevice, kVirtual, kHost };

  /// `id` is the tensor's place among the addresses that a plan runs on. A virtual one has none.
  const Descriptor& tensor(int64_t id, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides,
                           int64_t alignment, Storage storage = kDevice);

  /// A descriptor for the caller to fill in, before it is given to another.
  Descriptor& add(cudnnBackendDescriptorType_t kind);
  Descriptor& add_operation(cudnnBackendDescriptorType_t kind);

  /// The engine configurations that the policy allows, best first. None if cuDNN refuses the graph.
  /// Call it once. Engines that compile at run time come last, or without `may_compile` not at all.
  std::vector<Descriptor> engines(const Target& target, const EnginePolicy& policy,
                                  ScalarType dtype, bool may_compile);

  /// Of the tensors that are not virtual.
  IntArrayRef ids() const { return ids_; }

 private:
  std::deque<Descriptor> parts_;
  std::vector<const Descriptor*> operations_;
  std::vector<int64_t> ids_;
};

}  // namespace tenon::cudnn
