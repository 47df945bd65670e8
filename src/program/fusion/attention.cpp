// Attention as a region, where the graph knows more than the operator would.
#include <map>
#include <utility>

#include "program/fusion/fusion.h"
#include "program/ir/layout.h"

namespace tenon::program {
namespace {

// Whether the region takes a node: 4-d heads that need no broadcasting, and no dropout.
bool has_plain_heads(const Graph& graph, const Node& node) {
  if (!node.is(Op::scaled_dot_product_attention) || node.result() == kNoVariable ||
      !node["dropout_p"].is_number(0) || graph.reads_varying_numbers(node) ||
      !graph[node.result()].meta.defined())
    return false;
  const Tensor &query = graph[node["query"].id].meta, &key = graph[node["key"].id].meta,
               &value = graph[node["value"].id].meta;
  return query.dim() == 4 && key.dim() == 4 && value.dim() == 4 && query.numel() > 0 &&
         value.numel() > 0 && key.size(0) == query.size(0) &&
         key.sizes().slice(0, 2) == value.sizes().slice(0, 2) && query.size(1) % key.size(1) == 0;
}

// A token should stop at the used part of its cache, and a mask of bools is mostly causal or a
// window. The kernels inspect a mask of padding themselves, and a dense bias seldom hides much.
bool wants_extents(const Graph& graph, const Node& node) {
  constexpr int64_t kLeastKeys = 128;
  const Argument& mask = node["attn_mask"];
  if (mask.id == kNoVariable || !node["is_causal"].is_number(0)) return false;
  const Tensor& meta = graph[mask.id].meta;
  const int64_t queries = graph[node["query"].id].meta.size(2),
                keys = graph[node["key"].id].meta.size(2);
  if (meta.dim() < 2 || meta.size(-1) != keys ||
      (keys < kLeastKeys && graph.is_fixed(node["key"], 2)))
    return false;
  const bool is_padding = meta.size(-2) == 1 || meta.stride(-2) == 0;
  if (graph.is_fixed(node["query"], 2) && queries <= fused::kFewRows) return true;
  const bool is_shared_by_heads = meta.dim() < 3 || meta.size(-3) == 1 || meta.stride(-3) == 0;
  return !is_padding && is_shared_by_heads && (meta.scalar_type() == kBool || graph.is_generic);
}

}  // namespace

void fuse_attention(Graph& graph) {
  const Aliases aliases(graph);
  std::map<VariableId, Argument> extents;  // The key is the mask.
  const auto extents_of = [&](const Node& node) {
    const Argument& mask = node["attn_mask"];
    if (extents.contains(mask.id) && !aliases.is_pinned(mask.id)) return extents[mask.id];
    const fused::KernelPtr kernel = fused::mask_extents();
    const Shape sizes = kernel->result_sizes(graph.described(mask.id), 0);
    const Argument result = Argument::of(
        graph.add({.name = "extents",
                   .dtype = kInt,
                   .example = sizes,
                   .meta = empty_in_order(sizes, {}, TensorOptions(kInt).device(kMeta))}));
    graph.nodes.push_back({Region{kernel, {"mask_extents"}}, {mask}, {result}, node.origin});
    return extents[mask.id] = result;
  };
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (has_plain_heads(graph, node) && (graph.is_generic || wants_extents(graph, node))) {
      const Argument found = wants_extents(graph, node) ? extents_of(node) : Argument();
      const auto* scale = node["scale"].value.get_if<Scalar>();
      const fused::KernelPtr kernel =
          fused::attention(!node["is_causal"].is_number(0),
                           scale != nullptr ? std::optional(scale->toDouble()) : std::nullopt,
                           graph.is_fixed(node["query"], 2) && graph.is_fixed(node["key"], 2));
      Fuser::replace(&node, kernel,
                     {node["query"], node["key"], node["value"], node["attn_mask"], found});
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace tenon::program
