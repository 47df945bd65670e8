// A run of views and copies only rearranges the tensor that it starts from, and often ends as a
// view of it. A linear layer treats each row alone, so it can take its rows in the order of memory.
// Together these undo the turn to [sequence, batch, features] and back in nn.MultiheadAttention.
#include <tenon/functions.h>

#include <map>
#include <utility>

#include "core/shape.h"
#include "program/ir/aliases.h"
#include "program/ir/interpreter.h"
#include "program/ir/layout.h"
#include "program/passes/passes.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

bool rearranges(const Node& node) {
  if (node.is(Op::contiguous) || node.is(Op::clone)) {
    const auto* format = node["memory_format"].value.get_if<MemoryFormat>();
    return format != nullptr && *format == MemoryFormat::Contiguous;
  }
  return node.is_any({Op::reshape, Op::permute, Op::transpose_int, Op::select_int, Op::slice_Tensor,
                      Op::narrow, Op::squeeze_dim, Op::squeeze_dims, Op::unsqueeze,
                      Op::unflatten_int, Op::flatten_using_ints});
}

// Returns the position of a GEMM's input, if the GEMM treats each row of it alike.
std::optional<size_t> rows_argument(const Graph& graph, const Node& node) {
  if (!node.is_any({Op::linear, Op::addmm, Op::mm})) return std::nullopt;
  const auto rank = [&](size_t position) {
    const VariableId id = node.arguments[position].id;
    return id == kNoVariable ? 0 : graph[id].meta.dim();
  };
  const size_t input = node.is(Op::addmm) ? 1 : 0, matrix = input + 1;
  const size_t bias = node.is(Op::addmm) ? 0 : 2;
  const bool bias_is_a_row = node.is(Op::mm) || rank(bias) <= 1;
  if (rank(input) < 2 || rank(matrix) != 2 || !bias_is_a_row) return std::nullopt;
  return input;
}

int64_t fastest_dim(const Tensor& tensor) {
  for (const int64_t dim : order_of(tensor.strides())) {
    if (tensor.size(dim) > 1) return tensor.stride(dim) == 1 ? dim : -1;
  }
  return -1;
}

int64_t elements_copied(const Graph& graph) {
  int64_t count = 0;
  for (const Node& node : graph.nodes) {
    if (node.result() == kNoVariable || !graph[node.result()].meta.defined()) continue;
    if (const std::optional<size_t> rows = rows_argument(graph, node)) {
      const Tensor& input = graph[node.arguments[*rows].id].meta;
      if (input.numel() > 0 && !input.reshape({-1, input.size(-1)}).is_alias_of(input))
        count += input.numel();
    } else if ((rearranges(node) || node.as<Rearrange>() != nullptr) &&
               node.arguments[0].id != kNoVariable &&
               !graph[node.result()].meta.is_alias_of(graph[node.arguments[0].id].meta)) {
      count += graph[node.result()].meta.numel();
    }
  }
  return count;
}

class Composer {
 public:
  explicit Composer(Graph& graph) : graph_(graph), aliases_(graph) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const bool suits = node.results.size() == 1 && node.result() != kNoVariable &&
                         aliases_.has_value_semantics(node) &&
                         !aliases_.has_output(node.result()) && meta(node.result()).defined() &&
                         meta(node.result()).numel() > 0;
      if (suits && (defer(node) || defer_product(node))) continue;
      for (const VariableId id : variables_in(node.arguments)) define(id);
      emit(std::move(node));
    }
  }

 private:
  // Describes a variable that no node computes yet, as an arrangement of one that a node does.
  struct Deferred {
    VariableId base;
    Arrangement arrangement;
    std::string origin;
    bool defined = false;
  };

  Tensor meta(VariableId id) const { return graph_[id].meta; }

  void emit(Node node) {
    infer_again(graph_, node);
    graph_.nodes.push_back(std::move(node));
  }

  std::optional<Deferred> source_of(VariableId id) const {
    if (const auto found = deferred_.find(id); found != deferred_.end()) return found->second;
    if (id == kNoVariable || graph_[id].constant.defined() ||
        !meta(id).is_non_overlapping_and_dense())
      return std::nullopt;
    return Deferred{id, Arrangement::of(meta(id)), {}};
  }

  bool defer(const Node& node) {
    if (!rearranges(node) || variables_in(node.arguments).size() != 1) return false;
    const std::optional<Deferred> source = source_of(node.arguments[0].id);
    if (!source) return false;
    Values arguments;
    for (const Argument& argument : node.arguments) arguments.push_back(argument.value);
    const Tensor self = meta(node.arguments[0].id);
    arguments[0] = empty(self.sizes(), self.options());
    const std::optional<Arrangement> seen =
        source->arrangement.seen_through(run_node(node, arguments, kMeta)[0].toTensor());
    if (seen) deferred_[node.result()] = {source->base, *seen, node.origin};
    return seen.has_value();
  }

  bool defer_product(const Node& node) {
    const std::optional<size_t> position = rows_argument(graph_, node);
    const std::optional<Deferred> source =
        position ? source_of(node.arguments[*position].id) : std::nullopt;
    if (!position || !source || source->arrangement.is_plain()) return false;
    const Arrangement& given = source->arrangement;
    const Tensor input = meta(node.arguments[*position].id), base = meta(source->base);
    const int64_t width = input.size(-1), new_width = meta(node.result()).size(-1);
    if (input.numel() != base.numel() || given.strides[0] != 1 || given.sizes[0] % width != 0)
      return false;

    Node product = node;
    const VariableId rows = graph_.add_like(source->base);
    graph_[rows].meta = empty({input.numel() / width, width}, input.options());
    deferred_[rows] = {source->base, Arrangement::of(meta(rows)), node.origin};
    product.arguments[*position].id = rows;
    product.results[0].id = graph_.add_like(node.result());
    Deferred& result = deferred_[node.result()] = {product.result(), {}, node.origin};
    result.arrangement.append(given.sizes[0] / width * new_width, 1);
    for (size_t i = 1; i < given.sizes.size(); ++i)
      result.arrangement.append(given.sizes[i], given.strides[i] / width * new_width);
    for (const VariableId id : variables_in(product.arguments)) define(id);
    emit(std::move(product));
    return true;
  }

  // Emits the node for a deferred variable. It stays a view if it was one and its fastest dimension
  // is unchanged. Otherwise it gets its old layout, so that no later kernel reads across memory.
  void define(VariableId id) {
    const auto found = deferred_.find(id);
    if (found == deferred_.end() || std::exchange(found->second.defined, true)) return;
    const auto& [base, arrangement, origin, defined] = found->second;
    const Tensor before = meta(id);
    if (arrangement.is_plain() && meta(base).is_contiguous() &&
        before.numel() == meta(base).numel() && fastest_dim(before) == before.dim() - 1)
      return emit(make_node(Op::reshape, {Argument::of(base), Argument::integers(before.sizes())},
                            id, origin));
    const bool stays_a_view =
        !before.is_contiguous() &&
        fastest_dim(arrangement.over(meta(base)).reshape(before.sizes())) == fastest_dim(before);
    const std::optional<Shape> order =
        stays_a_view ? std::nullopt : std::optional(order_of(before.strides()));
    emit({Rearrange{arrangement, order_of(meta(base).strides()), before.sizes(), order},
          {Argument::of(base)},
          {Argument::of(id)},
          origin});
  }

  Graph& graph_;
  const Aliases aliases_;
  std::map<VariableId, Deferred> deferred_;
};

}  // namespace

void compose_views(Graph& graph) {
  if (graph.is_generic || first_dynamic_node(graph) != nullptr) return;
  Graph composed = graph;
  Composer(composed).run();
  if (elements_copied(composed) >= elements_copied(graph)) return;
  graph = std::move(composed);
  graph.needs_exact_sizes = true;
}

}  // namespace tenon::program
