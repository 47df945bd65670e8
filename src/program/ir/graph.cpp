#include "program/ir/graph.h"

#include "program/ir/uses.h"

namespace tenon::program {
namespace {

void collect_variables(ArrayRef<Argument> arguments, std::vector<VariableId>& found) {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::kVariable) found.push_back(argument.id);
    collect_variables(argument.items, found);
  }
}

bool waits(const Control& control) {
  return control.kind == Control::kWhile ||
         std::ranges::any_of(control.bodies[0]->nodes,
                             [](const Node& node) { return node.has(Tag::kSynchronizes); });
}

native::TagSet tags_of(const Operation& operation) {
  using native::tag_set;
  return std::visit(Overloaded{
                        [](const Call& call) { return call.row->tags; },
                        [](const SizeArithmetic&) { return tag_set({Tag::kFresh}); },
                        [](const Cast&) { return tag_set({Tag::kFresh}); },
                        [](const LayOut&) {
                          return tag_set({Tag::kView, Tag::kSelects});
                        },
                        [](const Rearrange&) {
                          return tag_set({Tag::kView, Tag::kSelects});
                        },
                        [](const QuantizedLinear&) {
                          return tag_set({Tag::kFresh, Tag::kContraction});
                        },
                        [](const Dequantize&) {
                          return tag_set({Tag::kFresh, Tag::kSelects});
                        },
                        // A body may hold any operator.
                        [](const Control& control) {
                          return tag_set({Tag::kRandom, Tag::kDataDependent, Tag::kSideEffects}) |
                                 (waits(control) ? tag_set({Tag::kSynchronizes}) : 0);
                        },
                        [](const Region&) { return tag_set({Tag::kFresh}); },
                        [](const Unsupported&) { return tag_set({}); },
                        [](const Removed&) { return tag_set({}); },
                    },
                    operation);
}

std::string format_of(const QuantizedWeight& weight) {
  if (weight.layout != QuantizedWeight::kBytes) return "int4";
  return weight.values.is_floating_point() ? "float8" : "int8";
}

}  // namespace

Argument Argument::list(std::vector<Argument> items) {
  Value::List values;
  for (const Argument& item : items) {
    if (item.kind != kLiteral) return {kList, {}, kNoVariable, std::move(items)};
    values.push_back(item.value);
  }
  return literal(std::move(values));
}

bool Argument::is_number(double number) const {
  return value.get_if<Scalar>() != nullptr && value.toScalar().equal(number);
}

std::optional<std::vector<int64_t>> Argument::as_integers() const {
  const auto* list = value.get_if<Value::List>();
  std::vector<int64_t> numbers;
  for (const Value& item : list != nullptr ? ArrayRef<Value>(*list) : ArrayRef<Value>(value)) {
    const auto* number = item.get_if<Scalar>();
    if (number == nullptr || !number->isIntegral(/*include_bool=*/true)) return std::nullopt;
    numbers.push_back(number->toLong());
  }
  return numbers;
}

std::vector<VariableId> variables_in(ArrayRef<Argument> arguments) {
  std::vector<VariableId> found;
  collect_variables(arguments, found);
  return found;
}

void for_each_result(ArrayRef<Argument> results, ArrayRef<Value> values,
                     FunctionRef<void(VariableId, const Value&)> take) {
  TENON_CHECK(results.size() <= values.size(), "the file names {} results, but there are {}",
              results.size(), values.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].kind == Argument::kVariable) take(results[i].id, values[i]);
    if (results[i].kind == Argument::kList)
      for_each_result(results[i].items, values[i].toList(), take);
  }
}

bool Node::is_any(std::initializer_list<Op> wanted) const {
  return std::ranges::find(wanted, op()) != wanted.end();
}

bool Node::has(Tag tag) const { return (tags_of(operation) & native::tag_set({tag})) != 0; }

std::string Node::name() const {
  return std::visit(
      Overloaded{
          [](const Call& call) { return std::string(call.row->info.name); },
          [](const SizeArithmetic& sizes) { return fmt::format("sym_{}", sizes.function->name); },
          [](const Cast&) { return std::string("cast"); },
          [](const LayOut&) { return std::string("lay_out"); },
          [](const Rearrange&) { return std::string("rearrange"); },
          [](const QuantizedLinear& linear) { return "linear." + format_of(*linear.weight); },
          [](const Dequantize& expansion) { return "dequantize." + format_of(*expansion.weight); },
          [](const Control& control) {
            constexpr const char* kNames[] = {"cond", "while_loop", "scan", "associative_scan"};
            return std::string(control.kind == Control::kScan && control.carried == 0
                                   ? "map"
                                   : kNames[control.kind]);
          },
          [](const Region& region) { return fmt::format("{}_region", region.kernel->kind()); },
          [](const Unsupported& missing) { return missing.name; },
          [](const Removed&) { return std::string("removed"); },
      },
      operation);
}

std::optional<size_t> Node::position_of(std::string_view parameter) const {
  if (as<Dequantize>() != nullptr && (parameter == "indices" || parameter == "dtype"))
    return parameter == "dtype" ? 1 : 0;
  const native::Operator* named = is_linear() ? &detail::operator_row(Op::linear) : row();
  for (size_t i = 0; named != nullptr && i < named->parameters.size(); ++i) {
    if (named->parameters[i].name == parameter) return i;
  }
  return std::nullopt;
}

WeightPtr* Node::quantized_weight() {
  if (auto* linear = std::get_if<QuantizedLinear>(&operation)) return &linear->weight;
  auto* expansion = std::get_if<Dequantize>(&operation);
  return expansion != nullptr ? &expansion->weight : nullptr;
}

WeightPtr Node::quantized_weight() const {
  if (const auto* linear = as<QuantizedLinear>()) return linear->weight;
  return as<Dequantize>() != nullptr ? as<Dequantize>()->weight : nullptr;
}

const Argument& Node::operator[](std::string_view parameter) const {
  const std::optional<size_t> position = position_of(parameter);
  if (!position) fail_internally("{} has no parameter {}", name(), parameter);
  return arguments[*position];
}

std::vector<VariableId> Node::operands() const {
  std::vector<VariableId> found;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (row() == nullptr || !row()->ignores_elements_of(i)) collect_variables(arguments[i], found);
  }
  return found;
}

std::string location_of(const Node& node) {
  return node.name() + (node.origin.empty() ? "" : " in " + node.origin);
}

Node make_node(Op op, std::vector<Argument> arguments, VariableId result, std::string origin) {
  const native::Operator& row = detail::operator_row(op);
  Node node{Call{&row}, std::move(arguments), {}, std::move(origin)};
  if (result != kNoVariable) node.results.push_back(Argument::of(result));
  for (const native::Parameter& parameter : row.parameters.slice(node.arguments.size())) {
    TENON_ASSERT(parameter.make_default != nullptr);
    node.arguments.push_back(Argument::literal(parameter.make_default()));
  }
  return node;
}

VariableId Graph::add(Variable variable) {
  variables.push_back(std::move(variable));
  return variable_count() - 1;
}

VariableId Graph::add_like(VariableId model) {
  Variable variable = variables[model];
  variable.constant.reset();
  variable.is_resident = false;
  return add(std::move(variable));
}

VariableId Graph::add_constant(std::string name, const Tensor& value, bool learned) {
  return add({.name = std::move(name),
              .dtype = value.scalar_type(),
              .example = value.sizes(),
              .dynamic = std::vector<bool>(value.dim()),
              .constant = value,
              .learned = learned});
}

Tensor Graph::constant_of(const Argument& argument) const {
  return argument.kind == Argument::kVariable ? variables[argument.id].constant : Tensor();
}

Value Graph::described(VariableId id) const {
  return variables[id].meta.defined() ? Value(variables[id].meta) : variables[id].number;
}

bool Graph::is_fixed(const Argument& tensor, int64_t dim) const {
  if (!is_generic) return true;
  const Variable& variable = variables[tensor.id];
  const int64_t rank = variable.meta.dim();
  return std::ssize(variable.dynamic) == rank && !variable.dynamic[(dim + rank) % rank];
}

bool Graph::reads_varying_numbers(const Node& node) const {
  return is_generic && !node.has(Tag::kView) &&
         std::ranges::any_of(variables_in(node.arguments),
                             [&](VariableId id) { return !variables[id].is_tensor; });
}

bool Graph::is_complex(const Node& node) const {
  const auto has_complex = [&](const auto& again, ArrayRef<Argument> arguments) -> bool {
    return std::ranges::any_of(arguments, [&](const Argument& argument) {
      const auto* number = argument.value.get_if<Scalar>();
      return argument.id != kNoVariable
                 ? isComplexType(variables[argument.id].dtype)
                 : (number != nullptr && number->isComplex()) || again(again, argument.items);
    });
  };
  return has_complex(has_complex, node.arguments) || has_complex(has_complex, node.results);
}

void Graph::compact() {
  std::erase_if(nodes, [](const Node& node) { return node.as<Removed>() != nullptr; });
  const Uses uses(*this);
  for (VariableId id = 0; id < variable_count(); ++id) {
    if (uses.readers(id).empty()) variables[id].constant.reset();
  }
}

}  // namespace tenon::program
