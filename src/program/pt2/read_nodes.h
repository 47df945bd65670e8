// Reading the nodes of a graph or a subgraph.
#pragma once

#include <set>

#include "program/ir/builder.h"
#include "program/pt2/records.h"

namespace tenon::program {

/// Holds what all the graphs of one file share.
struct Reading {
  bool decomposed;
  std::set<std::string> unsupported = {};  ///< Each item completes the phrase "Tenon lacks ...".
  bool lacks_operators = false;
  std::set<std::string> missing_kinds = {};  ///< Only the first tensor of each kind is reported.
};

/// Resolves the names of one graph in the file, and hands its nodes to a builder.
class Scope {
 public:
  Scope(const Json& source, Builder& builder, Reading& reading, int depth = 0);

  /// Declares the variable that an input names. `place` names it in a message, if not by itself.
  Argument define_input(const Json& argument, const std::string& place = {});
  void read_nodes() { read_nodes(0, source_.at("nodes").size()); }
  std::vector<Argument> outputs();

 private:
  Argument define(const Json& argument) { return read(argument, /*defines=*/true); }
  Argument find(const Json& argument) { return read(argument, /*defines=*/false); }
  Argument read(const Json& argument, bool defines);
  Argument read(std::string_view key, const Json& value, bool defines);
  Argument named(const std::string& name, bool defines);
  Variable described(const std::string& name);
  void bind(ArrayRef<Argument> values, const Json& names);
  std::vector<Argument> arguments_by_position(const Json& node);

  void read_node(const Json& node);
  bool read_call(const Json& node, const native::Operator& row);
  bool changes_device(const Json& node) const;
  void read_copy_strided(const Json& node);
  void read_with_effects(Json node);
  void cast_as_autocast_did(Node& node);
  void add(Operation operation, std::vector<Argument> arguments, const Json& node);

  // read_subgraphs.cpp defines these.
  void read_nodes(size_t begin, size_t end);
  /// Returns false if the node is none of the higher-order operators that Tenon has.
  bool read_higher_order(const Json& node, std::string_view target);
  void inline_call(const Json& node, size_t body, bool autocasts);
  Graph read_body(const Json& node, size_t position);
  void read_loop(const Json& node, Control::Kind kind, bool carries);
  void read_vmap(size_t begin, size_t end);
  Argument capture(const std::string& name);

  const Json& source_;
  Builder& builder_;
  Reading& reading_;
  int depth_;
  std::map<std::string, Argument> names_;
  bool autocasts_ = false;
  /// The nodes of a `vmap` lie in the graph around it, and read its values by their names.
  Scope* around_ = nullptr;
  std::vector<std::pair<VariableId, Argument>>
      captured_;       ///< Each is an input, and its value there.
  std::string place_;  ///< This says where the tensors that are being defined come from.
};

}  // namespace tenon::program
