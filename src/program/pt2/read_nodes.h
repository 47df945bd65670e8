// Reading the nodes of a graph or a subgraph.
#pragma once

#include <set>

#include "program/pt2/records.h"

namespace tenon::program {

/// The names of one graph in the file.
class Scope {
 public:
  /// Nodes and variables go to `graph`, and the names of what Tenon lacks to `unsupported`.
  Scope(const Json& source, Graph& graph, std::set<std::string>& unsupported, int depth = 0);

  /// Adds the variables that an input or a result names.
  Argument define(const Json& argument) { return read(argument, true); }
  Argument find(const Json& argument) { return read(argument, false); }

  void read_nodes();
  std::vector<Argument> outputs();

 private:
  Argument read(const Json& argument, bool defines);
  Argument read(std::string_view key, const Json& value, bool defines);
  Argument named(const std::string& name, bool defines);
  Variable described(const std::string& name) const;
  void bind(ArrayRef<Argument> values, const Json& names);

  void read_node(const Json& node);
  bool bind_parameters(const Json& inputs, Node& node);
  void inline_call(const Json& node, size_t body);
  void read_condition(const Json& node);
  void add(Node node, const Json& source);

  const Json& source_;
  Graph& graph_;
  std::set<std::string>& unsupported_;
  int depth_;
  std::map<std::string, Argument> names_;
};

}  // namespace tenon::program
