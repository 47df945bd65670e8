#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

bool is_any(const Node& node, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return node.is(name); });
}

void replace(Node& node, std::string_view name, std::vector<Argument> arguments) {
  node = make_node(name, std::move(arguments), node.result(), node.origin);
}

void respell(Graph& graph) {
  const Uses uses(graph);
  const Argument no = Argument::literal(false);
  for (Node& node : graph.nodes) {
    const std::vector<Argument> a = node.arguments;
    const auto rank = [&](size_t i) {
      return a[i].slot == kNoSlot ? 0 : graph[a[i].slot].example.size();
    };
    if (is_any(node, {"conv1d", "conv2d", "conv3d"}) && rank(0) == rank(1)) {
      replace(node, "convolution",
              {a[0], a[1], a[2], a[3], a[4], a[5], no, Argument::integers({0}), a[6]});
    } else if (is_any(node, {"swapaxes", "swapdims"})) {
      replace(node, "transpose.int", a);
    } else if (uses.reads_later_results(node)) {
      continue;
    } else if (node.is("_native_batch_norm_legit_no_training")) {
      replace(node, "batch_norm", {a[0], a[1], a[2], a[3], a[4], no, a[5], a[6], no});
    } else if (node.is("native_layer_norm")) {
      replace(node, "layer_norm", a);
    } else if (node.is("max_pool2d_with_indices")) {
      replace(node, "max_pool2d", a);
    }
  }
}

// Removes the nodes for which `is_identity` holds, in favour of their first arguments.
void bypass(Graph& graph, FunctionRef<bool(const Node&)> is_identity) {
  Substitutions substitutions;
  for (Node& node : graph.nodes) {
    const bool goes = node.result() != kNoSlot && is_identity(node);
    substitutions.apply(node.arguments);
    if (!goes) continue;
    substitutions.set(node.result(), node.arguments[0]);
    node.operation = nullptr;
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

bool returns_self(const Node& node) {
  return is_any(node,
                {"dropout", "dropout_", "feature_dropout", "feature_dropout_", "alpha_dropout",
                 "alpha_dropout_", "feature_alpha_dropout", "feature_alpha_dropout_"})
             ? node["train"].is_number(0)
             : is_any(node, {"detach_", "lift_fresh"});
}

// "add_.Tensor" gives "add.Tensor".
OperationPtr functional_form(const Node& node) {
  const native::Operator* row = node.operation->aten;
  if (row == nullptr || row->is_from_plugin() ||
      detail::operator_row(row->functional).formula == nullptr || !row->parameters[0].written)
    return nullptr;
  std::string name = node.operation->name;
  name.erase(std::min(name.find('.'), name.size()) - 1, 1);
  const OperationPtr plain = aten_operation(name);
  return plain != nullptr && plain->fresh && plain->parameters().size() == node.arguments.size()
             ? plain
             : nullptr;
}

void make_functional(Graph& graph) {
  const Uses uses(graph);
  // Whether this node is the last to see the memory of `slot`, which the graph itself allocated.
  const auto owns = [&](int index, Slot slot) {
    for (;;) {
      const int producer = uses.producer(slot);
      if (producer == Uses::kNone || !std::ranges::all_of(uses.readers(slot), [&](int reader) {
            return reader == index || (reader < index && graph.nodes[reader].operation->fresh);
          }))
        return false;
      const Node& source = graph.nodes[producer];
      if (source.operation->fresh) return true;
      if (!is_any(source, {"permute", "transpose.int", "view", "reshape"})) return false;
      index = producer;
      slot = source.arguments[0].slot;
      if (uses.only_reader(slot) != index) return false;
    }
  };
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    Node& node = graph.nodes[index];
    const OperationPtr plain = functional_form(node);
    if (plain == nullptr || node.result() == kNoSlot || !owns(index, node.arguments[0].slot))
      continue;
    // In place, the result has the dtype of self even where promotion would give another.
    const ScalarType dtype = graph[node.result()].dtype;
    const bool compares =
        plain->name.starts_with("logical_") || plain->name.find("_equal") != std::string::npos ||
        std::ranges::any_of(std::array{"eq.", "ne.", "lt.", "le.", "gt.", "ge.", "less.",
                                       "greater.", "float_power"},
                            [&](const char* stem) { return plain->name.starts_with(stem); });
    if (!compares && isFloatingType(dtype) &&
        std::ranges::all_of(slots_in(node.arguments), [&](Slot slot) {
          return graph[slot].dtype == dtype || !isFloatingType(graph[slot].dtype);
        }))
      node.operation = plain;
  }
}

// Kernels and passes may choose other strides than PyTorch's. A view then becomes a reshape, unless
// its family is rigid; such a family starts from the file's strides instead.
void free_strides(Graph& graph) {
  const Aliases aliases(graph);
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (is_any(node, {"view", "_unsafe_view"}) && aliases.is_free(node))
      replace(node, "reshape", node.arguments);
    if (node.is("view_as") && aliases.is_free(node)) replace(node, "reshape_as", node.arguments);
    std::vector<Node> pins;
    const bool computed = node.operation->fresh && !slots_in(node.arguments).empty();
    for (Argument& result : node.results) {
      if (!computed || !aliases.is_rigid(result.slot) || !graph[result.slot].is_tensor) continue;
      const auto run = [order = graph[result.slot].order](const Values& arguments, Device) {
        return Values{laid_out(arguments[0].toTensor(), order)};
      };
      const Argument raw = Argument::of(graph.add_like(result.slot));
      pins.push_back({std::make_shared<Operation>(Operation{"lay_out", nullptr, false, run}),
                      {raw},
                      {result},
                      node.origin});
      result = raw;
    }
    nodes.push_back(std::move(node));
    nodes.insert(nodes.end(), pins.begin(), pins.end());
  }
  graph.nodes = std::move(nodes);
}

void remove_copies(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  bypass(graph, [&](const Node& node) {
    if (!is_any(node, {"clone", "contiguous", "alias", "detach", "lift_fresh_copy"}) ||
        !aliases.is_free(node))
      return false;
    if (aliases.has_output(node.result())) return false;
    if (node.arguments.size() == 1 || node.arguments[1].is_none()) return true;
    const int reader = uses.only_reader(node.result());  // A reshape copies if it must.
    return reader != Uses::kNone && graph.nodes[reader].is("reshape");
  });
}

}  // namespace

void simplify(Graph& graph) {
  respell(graph);
  bypass(graph, &returns_self);
  make_functional(graph);
  free_strides(graph);
  remove_copies(graph);
}

}  // namespace tenon::program
