// Building graphs. The .pt2 reader and the tests of passes are its clients.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

class Builder {
 public:
  using NamedArguments = std::vector<std::pair<std::string, Argument>>;

  /// An input or a buffer, and the value that it must have when a call ends.
  struct Update {
    VariableId target;
    Argument value;
  };

  const Graph& graph() const { return graph_; }

  /// Adds a variable, which a later node must define.
  VariableId declare(Variable variable) { return graph_.add(std::move(variable)); }
  VariableId declare_like(VariableId model) { return graph_.add_like(model); }
  void make_input(VariableId id) { graph_.inputs.push_back(id); }
  void make_constant(VariableId id, const Tensor& value, bool learned);

  /// These two add a variable that is described by an example.
  Argument input(std::string name, const Tensor& example);
  Argument constant(std::string name, const Tensor& value, bool learned);

  /// Puts arguments in the order of the parameters, with defaults for those left out. Returns
  /// nothing if a name is unknown, or an argument without a default is missing.
  static std::optional<std::vector<Argument>> bind(const native::Operator& row,
                                                   const NamedArguments& given);

  /// Appends a node whose results have been declared. A call of an alias becomes one of the
  /// operator that it names.
  void add(Node node);
  /// Appends a call with one result, and infers the result's description from the examples.
  Argument call(Op op, std::vector<Argument> arguments);

  /// Returns the graph. The outputs and the updates' values are all read before any update lands.
  Graph finish(std::vector<Argument> outputs, std::vector<Update> updates = {}) &&;

 private:
  bool changes_rank(const Node& node) const;

  Graph graph_;
};

/// Infers a node's results from the examples of its variables. A number or a size that the file
/// leaves open counts as 1.
std::optional<Values> infer_from_examples(const Graph& graph, const Node& node);

/// Whether the functional form of an in-place call gives the dtype that its result has. In place,
/// that is the dtype of self even where promotion would give another.
bool keeps_dtype(const Graph& graph, const Node& functional);

}  // namespace tenon::program
