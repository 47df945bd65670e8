#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "program/ir/decisions.h"
#include "program/passes/passes.h"
#include "program/passes/rewriter.h"

namespace tenon::program {
namespace {

// Dimensions count from the end here, so -1 is the last.
std::optional<int64_t> dim_after_view(const Graph& graph, const Node& view, int64_t dim) {
  if (view.is(Op::reshape)) {
    const Variable &before = graph[view.arguments[0].id], &after = graph[view.result()];
    const bool keeps_rows = !after.example.empty() && !after.dynamic.empty() &&
                            !after.dynamic.back() && after.example.back() == before.example.back();
    return dim == -1 && keeps_rows ? std::optional(dim) : std::nullopt;
  }
  const auto dims = view.is(Op::permute) ? view.arguments[1].as_integers() : std::nullopt;
  for (int64_t i = 0; dims && i < std::ssize(*dims); ++i) {
    if (const int64_t rank = std::ssize(*dims); ((*dims)[i] + rank) % rank == dim + rank)
      return i - rank;
  }
  return std::nullopt;
}

class Folder {
 public:
  Folder(Graph& graph, bool is_quantized)
      : graph_(graph),
        is_quantized_(is_quantized),
        aliases_(graph),
        uses_(graph),
        feeds_decision_(find_decision_inputs(graph, aliases_)) {}

  void fold_followers(Node& linear) {
    const Tensor weight = graph_.constant_of(linear["weight"]);
    const bool has_weight =
        linear.as<QuantizedLinear>() != nullptr || (weight.defined() && weight.dim() == 2);
    if (!aliases_.has_value_semantics(linear) || !has_weight ||
        graph_[linear.result()].example.empty())
      return;
    int64_t dim = -1;
    for (Node* last = &linear; Node* next = follower(*last);) {
      if (const std::optional<int64_t> moved = dim_after_view(graph_, *next, dim)) {
        dim = *moved;
        last = next;
      } else if (try_fold(linear, *next, last->result(), dim)) {
        last->results = next->results;
        next->remove();
      } else {
        break;
      }
    }
  }

 private:
  Node* follower(const Node& node) const {
    const int index = uses_.only_reader(node.result());
    if (index == Uses::kNone || graph_.is_complex(graph_.nodes[index]) ||
        (feeds_decision_[node.result()] && !is_quantized_))
      return nullptr;
    Node& reader = graph_.nodes[index];
    return reader.result() != kNoVariable && aliases_.has_value_semantics(reader) ? &reader
                                                                                  : nullptr;
  }

  // `sum` is the layer's result, whose channels now lie along `dim`.
  bool try_fold(Node& linear, const Node& node, VariableId sum, int64_t dim) {
    const bool scales = node.is(Op::mul_Tensor);
    if (!scales && !(node.is(Op::add_Tensor) && node["alpha"].is_number(1))) return false;
    const Tensor weight = graph_.constant_of(linear["weight"]),
                 bias = graph_.constant_of(linear["bias"]);
    const Tensor given = graph_.constant_of(node.arguments[node.arguments[0].id == sum ? 1 : 0]);
    const int64_t channels = graph_[linear.result()].example.back();
    if (!given.defined() || given.scalar_type() != graph_[sum].dtype || given.dim() < -dim ||
        given.dim() > std::ssize(graph_[sum].example) || given.numel() != channels ||
        given.size(dim) != channels ||
        !(linear["bias"].is_none() || (bias.defined() && bias.sizes() == IntArrayRef(channels))))
      return false;
    const Tensor values = given.reshape({channels});
    const auto set = [&](size_t position, const Tensor& value) {
      linear.arguments[position] =
          Argument::of(graph_.add_constant(graph_[node.result()].name, value, true));
    };
    if (!scales) {
      if (!bias.defined()) set(2, values);
      return !bias.defined();
    }
    if (!values.isfinite().all().item().toBool()) return false;
    if (WeightPtr* quantized = linear.quantized_weight()) {
      QuantizedWeight scaled = **quantized;
      scaled.scales =
          scaled.scales * (scaled.is_grouped() ? values.view({-1, 1, 1}) : values).to(kFloat);
      *quantized = std::make_shared<QuantizedWeight>(std::move(scaled));
      if (bias.defined()) set(2, bias * values);
      return true;
    }
    // A small factor would make float16 weights subnormal, and a shared weight would be held twice.
    const VariableId id = linear["weight"].id;
    if (weight.scalar_type() == kHalf || id >= std::ssize(feeds_decision_) ||
        uses_.only_reader(id) == Uses::kNone)
      return false;
    set(1, weight * values.unsqueeze(1));
    release_constant(graph_, id);
    if (bias.defined()) set(2, bias * values);
    return true;
  }

  Graph& graph_;
  // A quantised layer's scales and bias are part of it, wherever the graph applies them.
  const bool is_quantized_;
  const Aliases aliases_;
  const Uses uses_;
  const std::vector<bool> feeds_decision_;
};

}  // namespace

void fold_into_linear(Graph& graph) {
  Folder folder(graph, /*is_quantized=*/false);
  for (Node& node : graph.nodes) {
    if (node.is(Op::linear) && node.result() != kNoVariable) folder.fold_followers(node);
  }
  graph.compact();
}

void fold_into_quantized_linear(Graph& graph) {
  Folder folder(graph, /*is_quantized=*/true);
  for (Node& node : graph.nodes) {
    if (node.as<QuantizedLinear>() != nullptr) folder.fold_followers(node);
  }
  graph.compact();
}

void add_before_permuting(Graph& graph, Device device) {
  Rewriter r(graph, device);
  r.run([&](const Node& node) -> std::optional<Argument> {
    if (!node.is(Op::add_Tensor) || !node["alpha"].is_number(1)) return std::nullopt;
    for (const size_t side : {0, 1}) {
      const Node* view = r.producer(node.arguments[side], {Op::permute});
      const Tensor other = r.meta(node.arguments[1 - side]);
      if (view == nullptr || r.reads(node.arguments[side]) != 1 ||
          r.producer(view->arguments[0], {Op::linear}) == nullptr || !other.defined() ||
          other.sizes() != r.meta(node.arguments[side]).sizes())
        continue;
      const std::vector<int64_t> dims =
          view->arguments[1].as_integers().value_or(std::vector<int64_t>());
      Shape inverse(dims.size(), 0);
      for (int64_t i = 0; i < std::ssize(dims); ++i)
        inverse[(dims[i] + other.dim()) % other.dim()] = i;
      if (std::ssize(dims) != other.dim() || !other.permute(inverse).is_contiguous()) continue;
      const Argument residual =
          r.emit(Op::permute, {node.arguments[1 - side], Argument::integers(inverse)});
      return r.emit(Op::permute,
                    {r.emit(Op::add_Tensor, {view->arguments[0], residual}), view->arguments[1]});
    }
    return std::nullopt;
  });
}

}  // namespace tenon::program
