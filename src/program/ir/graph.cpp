#include "program/ir/graph.h"

namespace tenon::program {

Argument Argument::list(std::vector<Argument> items) {
  Value::List values;
  for (const Argument& item : items) {
    if (item.kind != kLiteral) return {kList, {}, kNoSlot, std::move(items)};
    values.push_back(item.value);
  }
  return literal(std::move(values));
}

bool Argument::is_number(double number) const {
  return value.get_if<Scalar>() != nullptr && value.toScalar().toDouble() == number;
}

std::optional<std::vector<int64_t>> Argument::as_integers() const {
  const auto* list = value.get_if<Value::List>();
  std::vector<int64_t> numbers;
  for (const Value& item : list != nullptr ? ArrayRef<Value>(*list) : ArrayRef<Value>(value)) {
    const auto* number = item.get_if<Scalar>();
    if (number == nullptr || number->isFloatingPoint()) return std::nullopt;
    numbers.push_back(number->toLong());
  }
  return numbers;
}

std::vector<Slot> slots_in(ArrayRef<Argument> arguments) {
  std::vector<Slot> slots;
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::kVariable) slots.push_back(argument.slot);
    for (const Slot slot : slots_in(argument.items)) slots.push_back(slot);
  }
  return slots;
}

const Argument& Node::operator[](std::string_view parameter) const {
  const std::optional<size_t> position = operation->position_of(parameter);
  if (!position) fail("internal error: {} has no parameter {}", operation->name, parameter);
  return arguments[*position];
}

Node make_node(std::string_view name, std::vector<Argument> arguments, Slot result,
               std::string origin) {
  Node node{aten_operation(name), std::move(arguments), {}, std::move(origin)};
  if (result != kNoSlot) node.results.push_back(Argument::of(result));
  for (const native::Parameter& parameter :
       node.operation->parameters().slice(node.arguments.size()))
    node.arguments.push_back(Argument::literal(parameter.make_default()));
  return node;
}

Slot Graph::add(Variable variable) {
  variables.push_back(std::move(variable));
  return static_cast<Slot>(variables.size()) - 1;
}

Slot Graph::add_like(Slot model) {
  Variable variable = variables[model];
  variable.constant.reset();
  return add(std::move(variable));
}

Slot Graph::add_constant(std::string name, const Tensor& value, bool learned) {
  return add({.name = std::move(name),
              .dtype = value.scalar_type(),
              .example = value.sizes(),
              .dynamic = std::vector<bool>(value.dim()),
              .constant = value,
              .learned = learned});
}

Tensor Graph::constant_of(const Argument& argument) const {
  return argument.kind == Argument::kVariable ? variables[argument.slot].constant : Tensor();
}

void Graph::compact() {
  std::erase_if(nodes, [](const Node& node) { return node.operation == nullptr; });
  const Uses uses(*this);
  for (Slot slot = 0; slot < std::ssize(variables); ++slot) {
    if (uses.readers(slot).empty()) variables[slot].constant.reset();
  }
}

void Substitutions::settle(Graph& graph, ArrayRef<Argument> results, ArrayRef<Value> values,
                           bool learned) {
  for_each_result(results, values, [&](Slot slot, const Value& value) {
    if (const auto* tensor = value.get_if<Tensor>()) {
      graph[slot].constant = *tensor;
      graph[slot].learned = learned;
    } else {
      set(slot, Argument::literal(value));
    }
  });
}

void for_each_result(ArrayRef<Argument> results, ArrayRef<Value> values,
                     FunctionRef<void(Slot, const Value&)> take) {
  TENON_CHECK(results.size() <= values.size(), "the file names {} results, but there are {}",
              results.size(), values.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].kind == Argument::kVariable) take(results[i].slot, values[i]);
    if (results[i].kind == Argument::kList)
      for_each_result(results[i].items, values[i].toList(), take);
  }
}

void Substitutions::apply(std::vector<Argument>& arguments) const {
  for (Argument& argument : arguments) {
    if (argument.kind == Argument::kList) {
      apply(argument.items);
      argument = Argument::list(std::move(argument.items));
    } else if (const auto found = replacements_.find(argument.slot); found != replacements_.end()) {
      argument = found->second;
    }
  }
}

Uses::Uses(const Graph& graph)
    : end_(static_cast<int>(graph.nodes.size())),
      producers_(graph.variables.size(), kNone),
      readers_(graph.variables.size()) {
  for (int index = 0; index < end_; ++index) {
    for (const Slot slot : slots_in(graph.nodes[index].arguments)) readers_[slot].push_back(index);
    for (const Slot slot : slots_in(graph.nodes[index].results)) producers_[slot] = index;
  }
  for (const Slot slot : slots_in(graph.outputs)) readers_[slot].push_back(end_);
}

int Uses::only_reader(Slot slot) const {
  if (slot == kNoSlot || readers_[slot].size() != 1) return kNone;
  return readers_[slot][0] < end_ ? readers_[slot][0] : kNone;
}

bool Uses::reads_later_results(const Node& node) const {
  return std::ranges::any_of(slots_in(node.results), [&](Slot slot) {
    return slot != node.result() && !readers_[slot].empty();
  });
}

}  // namespace tenon::program
