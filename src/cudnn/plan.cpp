#include "cudnn/plan.h"

#include <cmath>

#include "core/backend.h"
#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "cuda/status.h"

namespace tenon::cudnn {
namespace {

constexpr size_t kPlansPerThread = 1024;  // A plan takes about 200 kB.
constexpr size_t kTimedEngines = 12;
constexpr int kTimedRuns = 3;

// An entry without a plan records that cuDNN has no engine for the problem.
struct Entry {
  Graph graph;
  std::optional<Plan> plan;
};

// Returns the first plan that runs, or with benchmarking the fastest of the first few. If there is
// one, the result has been computed on return.
Entry choose(const Request& request, Addresses addresses, FunctionRef<void(Graph&)> describe) {
  const Target target{current_handle()};
  // Timing may pick another engine, with other roundings, in the next run.
  const bool timed =
      request.policy.benchmark && !request.policy.deterministic && !cuda::capturing();
  Entry entry;
  describe(entry.graph);
  double best = HUGE_VAL;
  size_t tried = 0;
  std::exception_ptr out_of_memory;
  for (Descriptor& config :
       entry.graph.engines(target, request.policy, request.dtype, request.may_compile)) {
    std::optional<Plan> plan = Plan::build(std::move(config), target);
    try {
      if (!plan || plan->execute(entry.graph, addresses) != CUDNN_STATUS_SUCCESS) continue;
    } catch (const OutOfMemoryError&) {
      out_of_memory = std::current_exception();  // The next engine may need less workspace.
      continue;
    }
    if (!timed) return {std::move(entry.graph), std::move(plan)};
    cuda::Timer timer;
    for (int run = 0; run < kTimedRuns; ++run)
      check(plan->execute(entry.graph, addresses), "cudnnBackendExecute");
    if (const double seconds = timer.elapsed_seconds(); seconds < best) {
      best = seconds;
      entry.plan = std::move(plan);
    }
    if (++tried == kTimedEngines) break;
  }
  if (!entry.plan && out_of_memory) std::rethrow_exception(out_of_memory);
  // A lack of memory must not be cached as a lack of engines.
  if (!entry.plan) cuda::throw_if_out_of_memory("cuDNN");
  // The chosen plan runs last, so that later calls give the same bits as this one.
  if (entry.plan) check(entry.plan->execute(entry.graph, addresses), "cudnnBackendExecute");
  return entry;
}

}  // namespace

std::optional<Plan> Plan::build(Descriptor config, const Target& target) {
  Plan result(std::move(config));
  // The heuristic has finalized the configuration.
  result.plan_.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                   result.config_.native());
  if (target.described != nullptr) {
    result.plan_.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *target.described);
  } else {
    result.plan_.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, target.handle);
  }
  if (!result.plan_.try_finalize()) return std::nullopt;
  result.plan_.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                   &result.workspace_bytes_);
  return result;
}

cudnnStatus_t Plan::execute(const Graph& graph, Addresses addresses) const {
  SmallVector<void*, 16> pointers;
  for (const int64_t id : graph.ids()) pointers.push_back(addresses[id]);
  const cuda::Scratch workspace(workspace_bytes_);
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, graph.ids())
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers.size(),
           pointers.data())
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace.data());
  check(cudnnBackendFinalize(pack.native()), "cudnnBackendFinalize");
  note_backend(Backend::kCudnn);
  return cudnnBackendExecute(current_handle(), plan_.native(), pack.native());
}

bool run(Request request, Addresses addresses, FunctionRef<void(Graph&)> describe) {
  // Not every engine's plans are thread-safe.
  thread_local LruCache<std::shared_ptr<const Entry>> entries(kPlansPerThread);
  const EnginePolicy& policy = request.policy;
  if (policy.benchmark && cuda::rehearsing()) return true;  // Timing needs a real run.
  request.key.append({cuda::current_device(), static_cast<int64_t>(request.dtype),
                      policy.benchmark ? 1 : 0, policy.deterministic ? 1 : 0,
                      policy.allow_tf32 ? 1 : 0});
  bool computed = false;
  const auto& entry = entries.get(request.key, [&] {
    computed = true;
    return std::make_shared<const Entry>(choose(request, addresses, describe));
  });
  cuda::keep_for_graph(entry);  // A plan owns the kernels that it compiled.
  if (entry->plan && !computed)
    check(entry->plan->execute(entry->graph, addresses), "cudnnBackendExecute");
  return entry->plan.has_value();
}

}  // namespace tenon::cudnn
