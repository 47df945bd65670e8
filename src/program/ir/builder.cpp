#include "program/ir/builder.h"

#include <set>
#include <utility>

#include "core/dtype_table.h"
#include "program/ir/aliases.h"
#include "program/ir/interpreter.h"
#include "program/ir/layout.h"

namespace tenon::program {
namespace {

Variable described(std::string name, const Value& example) {
  if (const auto* number = example.get_if<Scalar>())
    return {.name = std::move(name), .is_tensor = false, .dtype = number->type()};
  const Tensor& tensor = example.toTensor();
  return {.name = std::move(name),
          .dtype = tensor.scalar_type(),
          .example = tensor.sizes(),
          .dynamic = std::vector<bool>(tensor.dim()),
          .order = order_of(tensor.strides()),
          .dense = tensor.is_non_overlapping_and_dense() && tensor.storage_offset() == 0};
}

Value example_value(const Variable& variable) {
  if (!variable.is_tensor) {
    switch (dtype_info(variable.dtype).kind) {
      case DtypeKind::kBoolean: return true;
      case DtypeKind::kInteger: return 1;
      case DtypeKind::kComplex:
      case DtypeKind::kFloating: return 1.0;
    }
  }
  Shape sizes = variable.example;
  for (int64_t& size : sizes) size = size < 0 ? 1 : size;
  return empty_in_order(sizes, variable.order, TensorOptions(variable.dtype).device(kMeta));
}

}  // namespace

std::optional<Values> infer_from_examples(const Graph& graph, const Node& node) {
  return infer(node, [&](VariableId id) { return example_value(graph[id]); });
}

bool keeps_dtype(const Graph& graph, const Node& functional) {
  const std::optional<Values> results = infer_from_examples(graph, functional);
  return results && results->front().toTensor().scalar_type() == graph[functional.result()].dtype;
}

void Builder::make_constant(VariableId id, const Tensor& value, bool learned) {
  graph_[id].constant = value;
  graph_[id].learned = learned;
}

Argument Builder::input(std::string name, const Tensor& example) {
  const VariableId id = declare(described(std::move(name), example));
  make_input(id);
  return Argument::of(id);
}

Argument Builder::constant(std::string name, const Tensor& value, bool learned) {
  const VariableId id = declare(described(std::move(name), value));
  make_constant(id, value, learned);
  return Argument::of(id);
}

std::optional<std::vector<Argument>> Builder::bind(const native::Operator& row,
                                                   const NamedArguments& given) {
  std::vector<Argument> arguments;
  size_t used = 0;
  for (const native::Parameter& parameter : row.parameters) {
    const auto found = std::ranges::find(given, parameter.name, &NamedArguments::value_type::first);
    if (found == given.end() && parameter.make_default == nullptr) return std::nullopt;
    used += found != given.end() ? 1 : 0;
    arguments.push_back(found != given.end() ? found->second
                                             : Argument::literal(parameter.make_default()));
  }
  if (used != given.size()) return std::nullopt;
  return arguments;
}

// `squeeze` drops a dimension only if its size is 1, which a dynamic size may become.
bool Builder::changes_rank(const Node& node) const {
  const bool all_dims = node.is_any({Op::squeeze, Op::squeeze_});
  if (!all_dims &&
      !node.is_any({Op::squeeze_dim, Op::squeeze_dims, Op::squeeze__dim, Op::squeeze__dims}))
    return false;
  if (node.arguments[0].id == kNoVariable) return false;
  const std::vector<bool>& dynamic = graph_[node.arguments[0].id].dynamic;
  const auto dims = all_dims ? std::nullopt : node.arguments[1].as_integers();
  const int64_t rank = std::ssize(dynamic);
  for (int64_t dim = 0; dim < rank; ++dim) {
    const auto names_it = [&](int64_t given) { return given == dim || given == dim - rank; };
    if (dynamic[dim] && (!dims || std::ranges::any_of(*dims, names_it))) return true;
  }
  return false;
}

void Builder::add(Node node) {
  if (node.op() != Op::kNone) node.operation = Call{&detail::operator_row(node.row()->canonical)};
  // The whole graph runs on one device, whichever it was written for.
  if (const auto position = node.position_of("device"))
    node.arguments[*position] = {Argument::kDevice};
  if (const auto position = node.position_of("pin_memory")) node.arguments[*position] = {};
  const bool rank_varies =
      changes_rank(node) || std::ranges::any_of(variables_in(node.arguments), [&](VariableId id) {
        return graph_[id].is_tensor && graph_[id].rank_varies;
      });
  for (const VariableId id : variables_in(node.results)) graph_[id].rank_varies = rank_varies;
  graph_.nodes.push_back(std::move(node));
}

Argument Builder::call(Op op, std::vector<Argument> arguments) {
  add(make_node(op, std::move(arguments), kNoVariable, {}));
  Node& node = graph_.nodes.back();
  const Values results = infer_from_examples(graph_, node).value_or(Values());
  TENON_CHECK(!results.empty(), "cannot infer the result of {}", node.name());
  const std::string name = node.name();
  return node.results.emplace_back(
      Argument::of(declare(described(name.substr(0, name.find('.')), results[0]))));
}

Graph Builder::finish(std::vector<Argument> outputs, std::vector<Update> updates) && {
  std::erase_if(updates, [](const Update& update) { return update.value.id == update.target; });
  const Aliases aliases(graph_);
  std::set<VariableId> updated_sets;
  for (const Update& update : updates) updated_sets.insert(aliases.set_of(update.target));
  const auto snapshot = [&](Argument& value) {
    if (value.id == kNoVariable || !updated_sets.contains(aliases.set_of(value.id))) return;
    const VariableId copy = graph_.add_like(value.id);
    add(make_node(Op::clone, {std::exchange(value, Argument::of(copy))}, copy, {}));
  };
  for (Argument& output : outputs) snapshot(output);
  for (Update& update : updates) snapshot(update.value);
  for (const auto& [target, value] : updates)
    add(make_node(Op::copy_, {Argument::of(target), value}, kNoVariable, graph_[target].name));
  graph_.outputs = std::move(outputs);
  return std::move(graph_);
}

}  // namespace tenon::program
