// A run of views and copies only rearranges the tensor that it starts from, and often ends as a
// view of it. A linear layer treats each row alone, so it can take its rows in the order of memory.
// Together these undo the turn to [sequence, batch, features] and back in nn.MultiheadAttention.
#include <tenon/functions.h>

#include "core/shape.h"
#include "program/ir/aliases.h"
#include "program/ir/arrangement.h"
#include "program/passes/passes.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

bool rearranges(const Node& node) {
  if (node.is("contiguous") || node.is("clone")) {
    const auto* format = node["memory_format"].value.get_if<MemoryFormat>();
    return format != nullptr && *format == MemoryFormat::Contiguous;
  }
  return std::ranges::any_of(
      std::array{"reshape", "permute", "transpose.int", "select.int", "slice.Tensor", "narrow",
                 "squeeze.dim", "squeeze.dims", "unsqueeze", "unflatten.int", "flatten.using_ints"},
      [&](const char* name) { return node.is(name); });
}

// Where a product's input is among its arguments.
std::optional<size_t> rows_argument(const Graph& graph, const Node& node) {
  if (!node.is("linear") && !node.is("addmm") && !node.is("mm")) return std::nullopt;
  const size_t position = node.is("addmm") ? 1 : 0;
  for (size_t i = 0; i < node.arguments.size(); ++i) {
    const Slot slot = node.arguments[i].slot;
    const int64_t rank = slot == kNoSlot ? 0 : graph[slot].meta.dim();
    if (i == position ? rank < 2 : i == position + 1 ? rank != 2 : rank > 1) return std::nullopt;
  }
  return position;
}

Shape order_of(const Tensor& tensor) {
  Shape order;
  for (int64_t dim = tensor.dim() - 1; dim >= 0; --dim) order.push_back(dim);
  std::ranges::stable_sort(order, {}, [&](int64_t dim) { return tensor.stride(dim); });
  return order;
}

int64_t fastest_dim(const Tensor& tensor) {
  for (const int64_t dim : order_of(tensor)) {
    if (tensor.size(dim) > 1) return tensor.stride(dim) == 1 ? dim : -1;
  }
  return -1;
}

int64_t elements_copied(const Graph& graph) {
  int64_t count = 0;
  for (const Node& node : graph.nodes) {
    if (node.result() == kNoSlot || !graph[node.result()].meta.defined()) continue;
    if (const std::optional<size_t> rows = rows_argument(graph, node)) {
      const Tensor& input = graph[node.arguments[*rows].slot].meta;
      if (input.numel() > 0 && !input.reshape({-1, input.size(-1)}).is_alias_of(input))
        count += input.numel();
    } else if ((rearranges(node) || node.is("rearrange")) && node.arguments[0].slot != kNoSlot &&
               !graph[node.result()].meta.is_alias_of(graph[node.arguments[0].slot].meta)) {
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
      const bool suits = node.results.size() == 1 && node.result() != kNoSlot &&
                         aliases_.is_free(node) && !aliases_.has_output(node.result()) &&
                         meta(node.result()).defined() && meta(node.result()).numel() > 0;
      if (suits && (defer(node) || defer_product(node))) continue;
      for (const Slot slot : slots_in(node.arguments)) define(slot);
      emit(std::move(node));
    }
  }

 private:
  struct Deferred {
    Slot base;
    Arrangement arrangement;
    std::string origin;
    bool defined = false;
  };

  Tensor meta(Slot slot) const { return graph_[slot].meta; }

  void emit(Node node) {
    retrace(graph_, node);
    graph_.nodes.push_back(std::move(node));
  }

  std::optional<Deferred> source_of(Slot slot) const {
    if (const auto found = deferred_.find(slot); found != deferred_.end()) return found->second;
    if (slot == kNoSlot || graph_[slot].constant.defined() ||
        !meta(slot).is_non_overlapping_and_dense())
      return std::nullopt;
    return Deferred{slot, Arrangement::of(meta(slot)), {}};
  }

  bool defer(const Node& node) {
    if (!rearranges(node) || slots_in(node.arguments).size() != 1) return false;
    const std::optional<Deferred> source = source_of(node.arguments[0].slot);
    if (!source) return false;
    Values arguments;
    for (const Argument& argument : node.arguments) arguments.push_back(argument.value);
    const Tensor self = meta(node.arguments[0].slot);
    arguments[0] = empty(self.sizes(), self.options());
    const std::optional<Arrangement> seen =
        source->arrangement.seen_through(node.operation->run(arguments, kMeta)[0].toTensor());
    if (seen) deferred_[node.result()] = {source->base, *seen, node.origin};
    return seen.has_value();
  }

  bool defer_product(const Node& node) {
    const std::optional<size_t> position = rows_argument(graph_, node);
    const std::optional<Deferred> source =
        position ? source_of(node.arguments[*position].slot) : std::nullopt;
    if (!position || !source || source->arrangement.is_plain()) return false;
    const Arrangement& given = source->arrangement;
    const Tensor input = meta(node.arguments[*position].slot), base = meta(source->base);
    const int64_t width = input.size(-1), new_width = meta(node.result()).size(-1);
    if (input.numel() != base.numel() || given.strides[0] != 1 || given.sizes[0] % width != 0)
      return false;

    Node product = node;
    const Slot rows = graph_.add_like(source->base);
    graph_[rows].meta = empty({input.numel() / width, width}, input.options());
    deferred_[rows] = {source->base, Arrangement::of(meta(rows)), node.origin};
    product.arguments[*position].slot = rows;
    product.results[0].slot = graph_.add_like(node.result());
    Deferred& result = deferred_[node.result()] = {product.result(), {}, node.origin};
    result.arrangement.append(given.sizes[0] / width * new_width, 1);
    for (size_t i = 1; i < given.sizes.size(); ++i)
      result.arrangement.append(given.sizes[i], given.strides[i] / width * new_width);
    for (const Slot slot : slots_in(product.arguments)) define(slot);
    emit(std::move(product));
    return true;
  }

  // A view stands in for what was a view with the same fastest dimension. All else is laid out as
  // it was, so that no later kernel reads across memory.
  void define(Slot slot) {
    const auto found = deferred_.find(slot);
    if (found == deferred_.end() || std::exchange(found->second.defined, true)) return;
    const auto& [base, arrangement, origin, defined] = found->second;
    const Tensor before = meta(slot);
    if (arrangement.is_plain() && meta(base).is_contiguous() &&
        before.numel() == meta(base).numel() && fastest_dim(before) == before.dim() - 1)
      return emit(make_node("reshape", {Argument::of(base), Argument::integers(before.sizes())},
                            slot, origin));
    const bool stays_a_view =
        !before.is_contiguous() &&
        fastest_dim(arrangement.over(meta(base)).reshape(before.sizes())) == fastest_dim(before);
    const auto run = [arrangement = arrangement, base_order = order_of(meta(base)),
                      sizes = Shape(before.sizes()), order = order_of(before),
                      stays_a_view](const Values& arguments, Device) {
      const Tensor result =
          arrangement.over(laid_out(arguments[0].toTensor(), base_order)).reshape(sizes);
      return Values{stays_a_view ? result : laid_out(result, order)};
    };
    emit({std::make_shared<Operation>(Operation{"rearrange", nullptr, false, run}),
          {Argument::of(base)},
          {Argument::of(slot)},
          origin});
  }

  Graph& graph_;
  const Aliases aliases_;
  std::map<Slot, Deferred> deferred_;
};

}  // namespace

void compose_views(Graph& graph) {
  if (!is_static(graph)) return;
  Graph composed = graph;
  Composer(composed).run();
  if (elements_copied(composed) < elements_copied(graph)) graph = std::move(composed);
}

}  // namespace tenon::program
