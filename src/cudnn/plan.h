// Execution plans: choosing one for a graph, and keeping it.
#pragma once

#include "core/function_ref.h"
#include "core/lru_cache.h"
#include "cudnn/graph.h"

namespace tenon::cudnn {

/// Holds the addresses of a graph's tensors by their ids. An id that the graph lacks has null.
using Addresses = ArrayRef<void*>;

class Plan {
 public:
  /// Returns nothing if the engine turns out not to support the problem.
  static std::optional<Plan> build(Descriptor config, const Target& target);

  /// Queues the work on the current stream.
  cudnnStatus_t execute(const Graph& graph, Addresses addresses) const;

 private:
  explicit Plan(Descriptor config) : config_(std::move(config)) {}

  Descriptor config_;
  Descriptor plan_{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
  int64_t workspace_bytes_ = 0;
};

/// The kind is the first word of a cache key. A convolution uses its pass instead, which is not
/// negative.
enum GraphKind : int64_t { kNormGraph = -1, kNormBackwardGraph = -2, kAttentionGraph = -3 };

struct Request {
  /// The key holds all that the graph depends on, except the addresses and the fields below.
  CacheKey key;
  ScalarType dtype;
  EnginePolicy policy;
  bool may_compile;
};

/// Runs a problem with this thread's plan for it. The first time, `describe` builds the graph and a
/// plan is chosen, which with benchmarking runs the problem many times. Returns false if cuDNN has
/// no engine.
bool run(Request request, Addresses addresses, FunctionRef<void(Graph&)> describe);

}  // namespace tenon::cudnn
