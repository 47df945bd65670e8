#include "program/runtime/regions.h"

#include <tenon/functions.h>

#include <map>

#include "program/ir/interpreter.h"
#include "program/ir/layout.h"
#include "program/ir/print.h"

namespace tenon::program {
namespace {

bool may_use_a_vendor(const Graph& graph, const Node& node, Device device) {
  if (const auto* region = node.as<Region>())
    return region->kernel->own_backend(device) == Backend::kNative;
  return node.has(Tag::kContraction) && !node.has(Tag::kDataDependent) &&
         std::ranges::all_of(variables_in(node.arguments),
                             [&](VariableId id) { return !graph.described(id).isNone(); });
}

// Nodes with the same signature get the same back end.
std::string signature_of(const Graph& graph, const Node& node) {
  const auto describe = [&](VariableId id) -> Value {
    if (!graph[id].is_tensor) return graph[id].number;
    const Tensor& meta = graph[id].meta;
    return fmt::format("{} {} {} {}", shown(meta.scalar_type()), shown(meta.sizes()),
                       shown(meta.strides()), meta.storage_offset());
  };
  return node.name() + settings_of(node) + to_text(resolve(node.arguments, kMeta, describe));
}

void run_on_zeros(const Graph& graph, const Node& node, Device device) {
  const Values arguments = resolve(node.arguments, device, [&](VariableId id) -> Value {
    if (graph[id].constant.defined()) return graph[id].constant;
    if (!graph[id].is_tensor) return graph[id].number;
    const Tensor& meta = graph[id].meta;
    return zeros({storage_size(meta)}, meta.options().device(device))
        .as_strided(meta.sizes(), meta.strides(), meta.storage_offset());
  });
  if (node.as<Region>() != nullptr) {
    run_region(graph, node, arguments, device);
  } else {
    run_node(node, arguments, device);
  }
}

}  // namespace

RegionInfo run_and_describe(const Node& node, Device device, FunctionRef<void()> work) {
  if (const auto* region = node.as<Region>()) {
    const Backend backend = detail::trace_backend(work, region->kernel->own_backend(device));
    return {region->kernel->kind(), name_of(backend), region->parts, node.origin};
  }
  const char* kind = node.is(Op::scaled_dot_product_attention) ? "attention" : "operator";
  return {kind, name_of(detail::trace_backend(work, Backend::kNative)), {node.name()}, node.origin};
}

std::vector<RegionInfo> describe_by_probing(const Graph& graph, Device device) {
  std::vector<RegionInfo> regions;
  std::map<std::string, std::string> backends;
  for (const Node& node : graph.nodes) {
    RegionInfo& info = regions.emplace_back(run_and_describe(node, device, [] {}));
    if (!may_use_a_vendor(graph, node, device)) continue;
    std::string& backend = backends[signature_of(graph, node)];
    if (backend.empty())
      backend = run_and_describe(node, device, [&] { run_on_zeros(graph, node, device); }).backend;
    info.backend = backend;
  }
  return regions;
}

}  // namespace tenon::program
