#include "program/runtime/schedule.h"

#include <tenon/cuda.h>

#include "program/ir/aliases.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

std::vector<bool> find_fresh_outputs(const Graph& graph) {
  const Aliases aliases(graph);
  std::vector<bool> fresh;
  fresh.reserve(graph.outputs.size());
  for (const Argument& output : graph.outputs)
    fresh.push_back(!aliases.has_input(output.id) && !aliases.has_constant(output.id));
  return fresh;
}

// A norm waits for the device only if it needs singular values.
bool is_a_plain_norm(const Graph& graph, const Node& node) {
  if (!node.is_any({Op::linalg_norm, Op::linalg_norm_ord_str, Op::linalg_matrix_norm,
                    Op::linalg_matrix_norm_str_ord}))
    return false;
  const Argument& order = node["ord"];
  const auto* name = order.value.get_if<std::string>();
  const auto dims = node["dim"].as_integers();
  const bool is_of_vectors = dims ? dims->size() == 1 : graph[node["self"].id].meta.dim() == 1;
  return is_of_vectors || (order.kind == Argument::kLiteral && !order.is_number(2) &&
                           !order.is_number(-2) && (name == nullptr || *name != "nuc"));
}

}  // namespace

std::string replay_obstacle(const Graph& graph, Device device, const Switches& switches) {
  if (const Node* node = first_dynamic_node(graph))
    return location_of(*node) + " needs the values of elements on the host";
  for (const Node& node : graph.nodes) {
    if (device.is_cuda() && node.is(Op::_grouped_mm) &&
        fused::reads_groups_on_gpu(graph[node["self"].id].meta, graph[node["mat2"].id].meta))
      continue;
    if (node.has(Tag::kSynchronizes) && !is_a_plain_norm(graph, node))
      return location_of(node) + " waits for the device";
  }
  if (!switches[kReplay]) return "the optimisation `replay` is disabled";
  return device.is_cuda() ? "" : "only a GPU replays";
}

Schedule::Schedule(Graph compiled, Device device, const Switches& switches)
    : graph(std::move(compiled)),
      device(device),
      split(device.is_cuda() ? split_tail(graph) : SplitGraph()),
      whole(graph),
      head(split.head),
      tail(split.tail),
      memory(switches[kMemoryPlan] ? MemoryPlan(graph) : MemoryPlan()),
      fresh_outputs(find_fresh_outputs(graph)),
      fresh_after_replay(find_fresh_outputs(split.tail)),
      obstacle(replay_obstacle(graph, device, switches)) {
  // Any stream may read the constants that were just folded.
  if (device.is_cuda()) cuda::Stream::current().synchronize();
}

}  // namespace tenon::program
