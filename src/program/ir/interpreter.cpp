#include "program/ir/interpreter.h"

#include <tenon/functions.h>

namespace tenon::program {

Values resolve(ArrayRef<Argument> arguments, Device device, FunctionRef<Value(Slot)> lookup) {
  Values values;
  values.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    switch (argument.kind) {
      case Argument::kLiteral: values.push_back(argument.value); break;
      case Argument::kVariable: values.push_back(lookup(argument.slot)); break;
      case Argument::kList: values.emplace_back(resolve(argument.items, device, lookup)); break;
      case Argument::kDevice: values.emplace_back(device); break;
    }
  }
  return values;
}

Values run_node(const Node& node, const Values& arguments, Device device) try {
  return node.operation->run(arguments, device);
} catch (Error& error) {
  error.set_operator(node.operation->name + (node.origin.empty() ? "" : " in " + node.origin));
  throw;
}

Interpreter::Interpreter(Graph graph) : graph_(std::move(graph)), last_read_(graph_.nodes.size()) {
  const Uses uses(graph_);
  for (Slot slot = 0; slot < std::ssize(graph_.variables); ++slot) {
    const int last = uses.readers(slot).empty() ? uses.producer(slot) : uses.readers(slot).back();
    if (last != Uses::kNone && last < std::ssize(last_read_)) last_read_[last].push_back(slot);
  }
}

Values Interpreter::run(ArrayRef<Value> inputs, Device device, TensorList places,
                        const Watcher* watcher) const {
  TENON_CHECK(inputs.size() == graph_.inputs.size(), "expected {} operands, got {}",
              graph_.inputs.size(), inputs.size());
  Values values(graph_.variables.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph_.inputs[i]] = inputs[i];
  const auto lookup = [&](Slot slot) {
    return graph_[slot].constant.defined() ? Value(graph_[slot].constant) : values[slot];
  };
  const auto run_one = [&](const Node& node) {
    const Values arguments = resolve(node.arguments, device, lookup);
    if (!node.operation->fill) {
      return for_each_result(node.results, run_node(node, arguments, device),
                             [&](Slot slot, const Value& value) { values[slot] = value; });
    }
    std::vector<Tensor> results;
    for (const Argument& result : node.results) {
      const Tensor& meta = graph_[result.slot].meta;
      const bool placed = !places.empty() && places[result.slot].defined();
      results.push_back(
          placed ? places[result.slot]
                 : empty_strided(meta.sizes(), meta.strides(), meta.options().device(device)));
      values[result.slot] = results.back();
    }
    node.operation->fill(arguments, results);
  };
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    const Node& node = graph_.nodes[index];
    watcher != nullptr ? (*watcher)(node, [&] { run_one(node); }) : run_one(node);
    for (const Slot slot : last_read_[index]) values[slot] = {};
  }
  return resolve(graph_.outputs, device, lookup);
}

}  // namespace tenon::program
