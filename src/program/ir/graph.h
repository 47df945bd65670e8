// A model as a list of calls. Every stage between reading and running takes and leaves one.
#pragma once

#include <map>

#include "core/function_ref.h"
#include "core/packed_weight.h"
#include "program/ir/operation.h"

namespace tenon::program {

/// An index into Graph::variables.
using Slot = int;
inline constexpr Slot kNoSlot = -1;

/// An argument, or where a result goes. A default-constructed one is None.
struct Argument {
  enum Kind { kLiteral, kVariable, kList, kDevice };

  static Argument of(Slot slot) { return {kVariable, {}, slot}; }
  static Argument literal(Value value) { return {kLiteral, std::move(value)}; }
  static Argument list(std::vector<Argument> items);
  static Argument integers(IntArrayRef values) { return literal(values.vec()); }

  bool is_none() const { return kind == kLiteral && value.isNone(); }
  bool is_number(double number) const;
  /// Of a literal list, or of one literal integer.
  std::optional<std::vector<int64_t>> as_integers() const;

  Kind kind = kLiteral;  ///< kDevice stands for whichever device the call runs on.
  Value value = {};
  Slot slot = kNoSlot;
  std::vector<Argument> items = {};
};

/// The variables that these name, in order and with repeats.
std::vector<Slot> slots_in(ArrayRef<Argument> arguments);

/// Calls `take` with each variable among `results` and its part of `values`.
void for_each_result(ArrayRef<Argument> results, ArrayRef<Value> values,
                     FunctionRef<void(Slot, const Value&)> take);

struct Variable {
  std::string name;
  bool is_tensor = true;
  ScalarType dtype = kFloat;
  Shape example = {};  ///< The sizes at export; -1 where they depend on data.
  std::vector<bool> dynamic = {};
  Shape order = {};      ///< Its dimensions from the fastest in memory to the slowest.
  Tensor constant = {};  ///< A weight, a buffer or a folded result.
  bool learned = false;  ///< A parameter, or folded from one.
  std::shared_ptr<PackedWeight> packed = {};  ///< Of a constant that the plans share.
  Tensor meta = {};  ///< In a specialised graph, unless the shape depends on data.
};

struct Node {
  /// The argument of an ATen operator's parameter.
  const Argument& operator[](std::string_view parameter) const;
  bool is(std::string_view name) const { return operation != nullptr && operation->name == name; }
  /// The first result's variable, if there is one.
  Slot result() const { return results.empty() ? kNoSlot : results[0].slot; }

  std::shared_ptr<const Operation> operation;  ///< A pass makes it null to remove the node.
  std::vector<Argument> arguments;             ///< One for each parameter.
  std::vector<Argument> results;
  std::string origin = {};  ///< The path of its module.
};

/// A call of an ATen operator that exists, with the defaults after `arguments`.
Node make_node(std::string_view name, std::vector<Argument> arguments, Slot result,
               std::string origin);

struct Graph {
  Variable& operator[](Slot slot) { return variables[slot]; }
  const Variable& operator[](Slot slot) const { return variables[slot]; }

  Slot add(Variable variable);
  /// A variable with the description of `model`, and no value.
  Slot add_like(Slot model);
  Slot add_constant(std::string name, const Tensor& value, bool learned);

  /// The value of an argument that is a constant tensor; else an undefined one.
  Tensor constant_of(const Argument& argument) const;

  /// Drops the nodes without an operation, and lets go of the constants that nothing names.
  void compact();

  std::vector<Variable> variables;
  std::vector<Slot> inputs;
  std::vector<Node> nodes;
  std::vector<Argument> outputs;
};

/// What is to stand for some variables from here on.
class Substitutions {
 public:
  void set(Slot slot, Argument replacement) { replacements_[slot] = std::move(replacement); }
  /// Sets each variable among `results` to a literal, if it is a number, or else makes it a
  /// constant.
  void settle(Graph& graph, ArrayRef<Argument> results, ArrayRef<Value> values, bool learned);
  void apply(std::vector<Argument>& arguments) const;

 private:
  std::map<Slot, Argument> replacements_;
};

/// Which nodes define and read each variable, by index.
class Uses {
 public:
  static constexpr int kNone = -1;

  explicit Uses(const Graph& graph);

  int producer(Slot slot) const { return slot == kNoSlot ? kNone : producers_[slot]; }
  /// In order and with repeats. The graph's outputs count as a node after the last.
  const std::vector<int>& readers(Slot slot) const { return readers_[slot]; }
  /// The node, if it is the only reader and names the variable once.
  int only_reader(Slot slot) const;
  /// Whether anything reads a node's results after its first.
  bool reads_later_results(const Node& node) const;

 private:
  int end_;
  std::vector<int> producers_;
  std::vector<std::vector<int>> readers_;
};

}  // namespace tenon::program
