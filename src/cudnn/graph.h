// Describing operations to cuDNN's graph API, and asking it for engines.
#pragma once

#include <deque>

#include "core/problems/conv_geometry.h"
#include "cudnn/descriptor.h"

namespace tenon::cudnn {

/// Names the GPU that plans are made for: a real one through its handle, or one that a descriptor
/// only describes.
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

  /// Adds a tensor. `id` indexes the addresses that a plan runs on. A virtual tensor has no
  /// address, and needs only a unique id.
  const Descriptor& tensor(int64_t id, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides,
                           int64_t alignment, Storage storage = kDevice);

  /// These add a descriptor, which the caller must fill in before giving it to another.
  Descriptor& add(cudnnBackendDescriptorType_t kind);
  Descriptor& add_operation(cudnnBackendDescriptorType_t kind);

  /// Returns the engine configurations that the policy allows, best first, or none if cuDNN refuses
  /// the graph. Engines that compile at run time come last, and are left out unless `may_compile`
  /// is set. Call it only once.
  std::vector<Descriptor> engines(const Target& target, const EnginePolicy& policy,
                                  ScalarType dtype, bool may_compile);

  /// Returns the ids of the tensors that are not virtual.
  IntArrayRef ids() const { return ids_; }

 private:
  std::deque<Descriptor> parts_;
  std::vector<const Descriptor*> operations_;
  std::vector<int64_t> ids_;
};

}  // namespace tenon::cudnn
