#include "program/runtime/regions.h"

#include <tenon/functions.h>

#include <map>

#include "program/ir/interpreter.h"
#include "program/ir/layout.h"
#include "program/ir/print.h"

namespace tenon::program {
namespace {

// Regions with the same signature get the same back end.
std::string signature_of(const Graph& graph, const Node& node) {
  std::string text = node.name();
  for (const std::string& part : node.as<Region>()->parts) text += " " + part;
  for (const auto* arguments : {&node.arguments, &node.results}) {
    for (const Argument& argument : *arguments) {
      const Tensor meta = argument.id != kNoVariable ? graph[argument.id].meta : Tensor();
      text += meta.defined() ? fmt::format(" {}{}{}{}", shown(meta.scalar_type()), shown(meta.sizes()),
                                           shown(meta.strides()), meta.storage_offset())
                             : " " + to_text(argument.value);
    }
  }
  return text + node.as<Region>()->kernel->settings();
}

void run_on_zeros(const Graph& graph, const Node& node, Device device) {
  const auto lookup = [&](VariableId id) -> Value {
    if (graph[id].constant.defined()) return graph[id].constant;
    const Tensor& meta = graph[id].meta;
    return zeros({storage_size(meta)}, meta.options().device(device))
        .as_strided(meta.sizes(), meta.strides(), meta.storage_offset());
  };
  run_region(graph, node, resolve(node.arguments, device, lookup), device);
}

}  // namespace

RegionInfo describe(const Node& node) {
  const auto* region = node.as<Region>();
  if (region == nullptr) return {"operator", "native", {node.name()}, node.origin};
  return {region->kernel->kind(), region->kernel->backend(), region->parts, node.origin};
}

std::vector<RegionInfo> describe_by_probing(const Graph& graph, Device device) {
  std::vector<RegionInfo> regions;
  std::map<std::string, std::string> backends;
  for (const Node& node : graph.nodes) {
    RegionInfo& info = regions.emplace_back(describe(node));
    if (!info.backend.empty()) continue;
    std::string& backend = backends[signature_of(graph, node)];
    if (backend.empty()) {
      run_on_zeros(graph, node, device);
      backend = describe(node).backend;
    }
    info.backend = backend;
  }
  return regions;
}

}  // namespace tenon::program
