#include <cmath>

#include "program/ir/aliases.h"
#include "program/ir/substitutions.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

void replace(Node& node, Op op, std::vector<Argument> arguments) {
  Node replacement = make_node(op, std::move(arguments), node.result(), node.origin);
  node.operation = std::move(replacement.operation);
  node.arguments = std::move(replacement.arguments);
  node.results = std::move(replacement.results);
}

bool asks_for_a_format(const Node& node) {
  const auto* format = node["memory_format"].value.get_if<MemoryFormat>();
  return format != nullptr && *format != MemoryFormat::Preserve;
}

// Every conversion becomes `_to_copy` if it changes the dtype, and else `clone` or `to.dtype`.
void respell_conversion(const Graph& graph, Node& node) {
  const Argument self = node.arguments[0];
  if (self.id == kNoVariable || node.result() == kNoVariable) return;
  const Argument dtype = Argument::literal(graph[node.result()].dtype);
  const Argument format = node.position_of("memory_format") ? node["memory_format"] : Argument();
  const Argument no = Argument::literal(false);
  if (graph[self.id].dtype != graph[node.result()].dtype) {
    replace(node, Op::_to_copy, {self, dtype, {}, {}, {}, no, format});
  } else if (node.is(Op::_to_copy) || (node.position_of("copy") && !node["copy"].is_number(0))) {
    replace(node, Op::clone, {self, format});
  } else {
    replace(node, Op::to_dtype, {self, dtype, no, no, format});
  }
}

// Returns the view that an in-place operator turns its argument into.
std::optional<Op> view_made_by(const Node& node) {
  constexpr std::pair<Op, Op> kViews[] = {{Op::as_strided_, Op::as_strided},
                                          {Op::squeeze_, Op::squeeze},
                                          {Op::squeeze__dim, Op::squeeze_dim},
                                          {Op::squeeze__dims, Op::squeeze_dims},
                                          {Op::unsqueeze_, Op::unsqueeze},
                                          {Op::transpose_, Op::transpose_int},
                                          {Op::t_, Op::t}};
  for (const auto& [in_place, view] : kViews) {
    if (node.is(in_place)) return view;
  }
  return std::nullopt;
}

// Whether `id` is a constant itself, or the same tensor object as one, as an in-place result is.
bool is_a_buffer(const Graph& graph, const Uses& uses, VariableId id) {
  for (int index = uses.producer(id); index != Uses::kNone; index = uses.producer(id)) {
    const std::vector<VariableId> written = written_by(graph.nodes[index]);
    if (written.empty() || graph.nodes[index].has(Tag::kFresh)) return false;
    id = written[0];
  }
  return id != kNoVariable && graph[id].constant.defined();
}

bool is_batched_convolution(const Graph& graph, const Node& node) {
  if (!node.is_any({Op::conv1d, Op::conv2d, Op::conv3d})) return false;
  const VariableId input = node.arguments[0].id, weight = node.arguments[1].id;
  return input != kNoVariable && weight != kNoVariable && !graph[input].rank_varies &&
         graph[input].example.size() == graph[weight].example.size();
}

// For cuDNN, PyTorch turns a mask of bools into a bias that hides keys with float16's lowest value.
void restore_hidden_keys(Graph& graph, const Uses& uses, const Node& attention) {
  const auto source_of = [&](const Argument& argument) {
    const int index = uses.private_producer(argument.id);
    return index != Uses::kNone ? &graph.nodes[index] : nullptr;
  };
  Node* choice = source_of(attention["attn_bias"]);
  if (choice != nullptr && choice->is(Op::expand)) choice = source_of(choice->arguments[0]);
  Node* lowest =
      choice != nullptr && choice->is(Op::where_self) ? source_of((*choice)["other"]) : nullptr;
  if (lowest != nullptr && lowest->is(Op::scalar_tensor) && lowest->arguments[0].is_number(-65504))
    lowest->arguments[0] = Argument::literal(-HUGE_VAL);
}

// A decomposition names the back end that PyTorch chose for the example.
void respell_attention(Node& node) {
  const auto named = [&](const char* name) {
    return node.position_of(name) ? node[name] : Argument();
  };
  const Argument mask = named(node.position_of("attn_bias") ? "attn_bias" : "attn_mask");
  replace(node, Op::scaled_dot_product_attention,
          {node["query"], node["key"], node["value"], mask, node["dropout_p"], node["is_causal"],
           node["scale"], /*enable_gqa=*/Argument::literal(true)});
}

// A cache that starts empty leaves a piece of shape [0] in each `cat`, which ATen skips.
void drop_empty_pieces(const Graph& graph, Node& cat) {
  std::vector<Argument> pieces = cat["tensors"].items;
  const size_t dropped = std::erase_if(pieces, [&](const Argument& piece) {
    return piece.id != kNoVariable && graph[piece.id].example == Shape{0} &&
           !graph[piece.id].dynamic[0] && graph[piece.id].dtype == graph[cat.result()].dtype;
  });
  if (dropped > 0 && pieces.size() == 1 && graph[pieces[0].id].dtype == graph[cat.result()].dtype)
    replace(cat, Op::clone, pieces);
}

void respell(const Graph& graph, const Uses& uses, Node& node) {
  const std::vector<Argument> a = node.arguments;
  const Argument no = Argument::literal(false);
  if (is_batched_convolution(graph, node)) {
    replace(node, Op::convolution,
            {a[0], a[1], a[2], a[3], a[4], a[5], no, Argument::integers({0}), a[6]});
  } else if (node.is_any({Op::to_dtype, Op::to_device, Op::to_dtype_layout, Op::to_other,
                          Op::type_as, Op::_to_copy})) {
    respell_conversion(graph, node);
  } else if (const std::optional<Op> view = view_made_by(node)) {
    // Later nodes read the result, so only a buffer could show that the call was in place.
    TENON_CHECK(!is_a_buffer(graph, uses, a[0].id),
                "{} changes the shape of a buffer at each call, which Tenon does not support",
                location_of(node));
    replace(node, *view, a);
  } else if (node.is(Op::cat) && node.result() != kNoVariable) {
    drop_empty_pieces(graph, node);
  } else if (uses.reads_later_results(node)) {
    return;
  } else if (node.is(Op::_native_batch_norm_legit_no_training)) {
    replace(node, Op::batch_norm, {a[0], a[1], a[2], a[3], a[4], no, a[5], a[6], no});
  } else if (node.is_any({Op::_scaled_dot_product_cudnn_attention,
                          Op::_scaled_dot_product_efficient_attention,
                          Op::_scaled_dot_product_flash_attention,
                          Op::_scaled_dot_product_flash_attention_for_cpu})) {
    respell_attention(node);
  } else if (node.is(Op::native_layer_norm)) {
    replace(node, Op::layer_norm, a);
  } else if (node.is(Op::max_pool2d_with_indices)) {
    replace(node, Op::max_pool2d, a);
  }
}

bool returns_its_argument(const Node& node) {
  constexpr auto kOpenEnd = static_cast<double>(INT64_MAX);  // Export writes `x[0:]` with this end.
  if (node.is_any({Op::dropout, Op::dropout_, Op::feature_dropout, Op::feature_dropout_,
                   Op::alpha_dropout, Op::alpha_dropout_, Op::feature_alpha_dropout,
                   Op::feature_alpha_dropout_}))
    return node["train"].is_number(0);
  if (node.is(Op::slice_Tensor))
    return (node["start"].is_none() || node["start"].is_number(0)) &&
           (node["end"].is_none() || node["end"].is_number(kOpenEnd)) && node["step"].is_number(1);
  if (node.is(Op::to_dtype)) return node.arguments[0].id != kNoVariable && !asks_for_a_format(node);
  return node.is_any({Op::alias, Op::detach_, Op::lift_fresh, Op::positive});
}

}  // namespace

void canonicalize(Graph& graph) {
  const Uses uses(graph);
  for (Node& node : graph.nodes) {
    if (node.is(Op::_scaled_dot_product_cudnn_attention)) restore_hidden_keys(graph, uses, node);
    respell(graph, uses, node);
  }
  bypass(graph, &returns_its_argument);
}

}  // namespace tenon::program
