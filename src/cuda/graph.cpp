// Capturing and replaying CUDA graphs.
#include <memory>
#include <utility>

#include "cuda/captures.h"
#include "cuda/context.h"
#include "cuda/fault.h"
#include "cuda/graph_memory.h"
#include "cuda/runtime.h"

namespace tenon::cuda {

struct detail::GraphState {
  // Counts the random numbers that the graph takes from one generator.
  struct Draw {
    Generator generator;
    PhiloxState* base;  // This device memory holds the generator's state at the start of a replay.
    uint64_t counters = 0;
  };

  DeviceIndex device = current_device();
  GraphMemory memory;
  std::vector<Draw> draws;
  std::vector<std::shared_ptr<const void>> kept;
  std::optional<CaptureInProgress> in_progress;
  std::optional<StreamGuard> recording;
  StreamState* stream = nullptr;
  cudaGraphExec_t executable = nullptr;

  int64_t** fault_slot = nullptr;  // It is device memory, or null if no kernel reports faults.
  const FaultRecord* reports_to = nullptr;  // The slot points to this record.
  const StreamState* last_replayed_on = nullptr;

  // Points the slot at the caller's record. The write is queued on the replay's stream, and only
  // when the thread or the stream has changed. It waits until an earlier replay has finished with
  // the slot.
  void direct_faults_to(const StreamState& caller) {
    const FaultRecord& record = fault_record(caller);
    if (&record == reports_to) return;
    if (last_replayed_on != nullptr && last_replayed_on != &caller)
      check(order_after(caller, *last_replayed_on), "cudaStreamWaitEvent");
    check(cudaMemcpyAsync(fault_slot, &record.self, sizeof(record.self), cudaMemcpyHostToDevice,
                          caller.native),
          "cudaMemcpyAsync");
    reports_to = &record;
    last_replayed_on = &caller;
  }

  cudaError_t stop_recording(cudaGraph_t& graph) noexcept {
    const cudaError_t status = cudaStreamEndCapture(stream->native, &graph);
    stream->capture = nullptr;
    recording.reset();
    in_progress.reset();
    return status;
  }
};

GraphMemory& memory_of(detail::GraphState& graph) { return graph.memory; }

int64_t* const* fault_slot_of(detail::GraphState& graph) {
  if (graph.fault_slot == nullptr)
    graph.fault_slot = static_cast<int64_t**>(graph.memory.reserve(sizeof(int64_t*), graph.device));
  return graph.fault_slot;
}

void keep_for_graph(const std::shared_ptr<const void>& owner) {
  if (capturing()) current_stream().capture->kept.push_back(owner);
}

CapturedCounters reserve_captured_counters(const Generator& generator, uint64_t counters) {
  detail::GraphState& graph = *current_stream().capture;
  auto& draws = graph.draws;
  auto draw = std::find_if(draws.begin(), draws.end(), [&](const auto& known) {
    return same_generator(known.generator, generator);
  });
  if (draw == draws.end()) {
    void* base = graph.memory.reserve(sizeof(PhiloxState), graph.device);
    draws.push_back({generator, static_cast<PhiloxState*>(base)});
    draw = draws.end() - 1;
  }
  return {draw->base, std::exchange(draw->counters, draw->counters + counters)};
}

Graph::Graph() = default;
Graph::Graph(Graph&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
Graph::~Graph() { reset(); }

Graph& Graph::operator=(Graph&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

void Graph::capture_begin() {
  check_not_capturing("begin another capture");
  reset();
  auto state = std::make_unique<detail::GraphState>();
  const Stream stream = take_stream(state->device, StreamKind::kCapture);
  state->stream = &StreamState::of(stream);
  state->recording.emplace(stream);
  state->in_progress.emplace();
  // The relaxed mode lets Tenon compile kernels, build plans and allocate blocks during the
  // capture.
  check(cudaStreamBeginCapture(state->stream->native, cudaStreamCaptureModeRelaxed),
        "cudaStreamBeginCapture");
  state->stream->capture = state.get();
  state_ = state.release();
}

void Graph::capture_end() {
  TENON_CHECK(state_ != nullptr && current_stream().capture == state_,
              "Graph::capture_end: this thread is not capturing this graph");
  cudaGraph_t graph = nullptr;
  cudaError_t status = state_->stop_recording(graph);
  if (status == cudaSuccess) {
    status = cudaGraphInstantiate(&state_->executable, graph, 0);
    ignore(cudaGraphDestroy(graph));
  }
  if (status != cudaSuccess) reset();
  if (status == cudaErrorMemoryAllocation) throw_out_of_memory("a graph");
  check(status, "capturing the graph");
}

void Graph::replay() {
  TENON_CHECK(state_ != nullptr && state_->executable != nullptr,
              "Graph::replay: nothing has been captured");
  const DeviceGuard guard(Device(kCUDA, state_->device));
  check_not_capturing("replay a graph");
  StreamState& stream = current_stream();
  for (const auto& draw : state_->draws) {
    const PhiloxState base = reserve_counters(draw.generator, draw.counters);
    check(cudaMemcpyAsync(draw.base, &base, sizeof(base), cudaMemcpyHostToDevice, stream.native),
          "cudaMemcpyAsync");
  }
  state_->memory.note_replay(stream);
  if (state_->fault_slot != nullptr) state_->direct_faults_to(stream);
  check(cudaGraphLaunch(state_->executable, stream.native), "cudaGraphLaunch");
}

void Graph::reset() noexcept {
  const std::unique_ptr<detail::GraphState> state(std::exchange(state_, nullptr));
  if (state == nullptr || forked_after_start()) return;
  if (state->recording) {
    cudaGraph_t graph = nullptr;
    ignore(state->stop_recording(graph));
    if (graph != nullptr) ignore(cudaGraphDestroy(graph));
  }
  const CleanupGuard guard(state->device);
  if (state->executable != nullptr) ignore(cudaGraphExecDestroy(state->executable));
}

}  // namespace tenon::cuda
