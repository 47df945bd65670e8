#include "program/ir/verify.h"

namespace tenon::program {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), defined_(graph.variables.size()) {}

  void run() {
    for (VariableId id = 0; id < graph_.variable_count(); ++id) {
      if (graph_[id].constant.defined()) define(id);
    }
    for (const VariableId id : graph_.inputs) define(id);
    for (const Node& node : graph_.nodes) {
      place_ = location_of(node);
      check_operation(node);
      read(node.arguments);
      for (const VariableId id : variables_in(node.results)) define(id);
    }
    place_ = "the outputs";
    read(graph_.outputs);
  }

 private:
  void require(bool holds, const std::string& problem) const {
    if (!holds) fail_internally("the graph is malformed at {}: {}", place_, problem);
  }

  const Variable& variable(VariableId id) const {
    require(id >= 0 && id < graph_.variable_count(), "a variable is out of range");
    return graph_[id];
  }

  void define(VariableId id) {
    const Variable& defined = variable(id);
    require(!defined_[id], defined.name + " is defined twice");
    defined_[id] = true;
    for (const Tensor& value : {defined.constant, defined.meta}) {
      if (!value.defined() || value.scalar_type() == defined.dtype) continue;
      require(false, fmt::format("{} is declared {}, but is {}", defined.name, shown(defined.dtype),
                                 shown(value.scalar_type())));
    }
  }

  void read(ArrayRef<Argument> arguments) const {
    for (const VariableId id : variables_in(arguments)) {
      const std::string& name = variable(id).name;
      require(defined_[id], name + " is read before it is defined");
    }
  }

  void check_operation(const Node& node) const {
    const auto takes = [&](size_t count) {
      require(node.arguments.size() == count,
              fmt::format("it takes {} arguments, and has {}", count, node.arguments.size()));
    };
    std::visit(Overloaded{
                   [&](const Removed&) { require(false, "a removed node remains"); },
                   [&](const Call& call) { takes(call.row->parameters.size()); },
                   [&](const SizeArithmetic& sizes) { takes(sizes.function->arity); },
                   [&](const Cast&) { takes(1); },
                   [&](const LayOut&) { takes(1); },
                   [&](const Rearrange&) { takes(1); },
                   [&](const QuantizedLinear&) { takes(3); },
                   [&](const Dequantize&) { takes(2); },
                   [&](const Control& control) {
                     takes(2);
                     for (const auto& body : control.bodies) verify(*body);
                   },
                   [&](const Region&) {
                     for (const VariableId id : variables_in(node.results))
                       require(variable(id).meta.defined(), "a result has no meta tensor");
                   },
                   [](const Unsupported&) {},
               },
               node.operation);
  }

  const Graph& graph_;
  std::vector<bool> defined_;
  std::string place_ = "the inputs and constants";
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).run(); }

}  // namespace tenon::program
