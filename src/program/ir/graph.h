// A model as a list of nodes over numbered variables. Every pass takes and leaves one.
#pragma once

#include "core/function_ref.h"
#include "core/problems/packed_weight.h"
#include "program/ir/operation.h"

namespace tenon::program {

/// Indexes Graph::variables.
using VariableId = int;
inline constexpr VariableId kNoVariable = -1;

/// An argument of a node, or the place where a result goes. A default-constructed one is None.
struct Argument {
  /// kDevice stands for whichever device the graph runs on.
  enum Kind { kLiteral, kVariable, kList, kDevice };

  static Argument of(VariableId id) { return {kVariable, {}, id}; }
  static Argument literal(Value value) { return {kLiteral, std::move(value)}; }
  /// A list whose items are all literals becomes one literal.
  static Argument list(std::vector<Argument> items);
  static Argument integers(IntArrayRef values) { return literal(values.vec()); }

  bool is_none() const { return kind == kLiteral && value.isNone(); }
  bool is_number(double number) const;
  /// Returns the items of a literal list of integers. One integer counts as a list of itself.
  std::optional<std::vector<int64_t>> as_integers() const;

  Kind kind = kLiteral;
  Value value = {};
  VariableId id = kNoVariable;
  std::vector<Argument> items = {};
};

/// Returns the variables that the arguments name, in order and with repeats.
std::vector<VariableId> variables_in(ArrayRef<Argument> arguments);

/// Calls `take` with each variable among `results` and its part of `values`.
void for_each_result(ArrayRef<Argument> results, ArrayRef<Value> values,
                     FunctionRef<void(VariableId, const Value&)> take);

/// A tensor or a number. One node defines it, unless it is an input or a constant.
struct Variable {
  bool is_floating() const { return is_tensor && isFloatingType(dtype); }
  /// Whether it is a number, or a tensor with a dynamic size.
  bool may_vary() const { return !is_tensor || std::ranges::count(dynamic, true) > 0; }

  std::string name;
  bool is_tensor = true;
  ScalarType dtype = kFloat;

  // The file gives these fields, for the example inputs of the export.
  Shape example = {};  ///< A size that depends on data is -1.
  std::vector<bool> dynamic = {};
  Shape order = {};          ///< The dimensions run from the fastest in memory to the slowest.
  bool dense = true;         ///< The elements fill the storage from its start, with no gaps.
  bool rank_varies = false;  ///< A `squeeze` of a dynamic size may leave fewer dimensions.

  Tensor constant = {};  ///< This holds a weight, a buffer or a folded result.
  bool learned = false;  ///< The constant is a parameter, or was folded from one.
  std::shared_ptr<PackedWeight> packed = {};  ///< All plans share the constant's packed copies.
  /// The input is a weight that the caller owns. Its values may change between calls.
  bool is_resident = false;

  Tensor meta = {};   ///< specialize() sets this, unless the shape depends on data.
  Value number = {};  ///< In a generic graph, specialize() sets this for a number.
};

struct Node {
  /// Returns the operation if it is a T, else null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&operation);
  }
  /// Returns the operator that the node calls, or null for any other operation.
  const native::Operator* row() const { return as<Call>() != nullptr ? as<Call>()->row : nullptr; }
  Op op() const { return row() != nullptr ? row()->id : Op::kNone; }
  bool is(Op wanted) const { return op() == wanted; }
  bool is_any(std::initializer_list<Op> wanted) const;
  bool is_pointwise() const { return row() != nullptr && row()->formula != nullptr; }
  bool is_linear() const { return is(Op::linear) || as<QuantizedLinear>() != nullptr; }
  /// Returns the quantised weight that the operation holds, or null.
  WeightPtr* quantized_weight();
  WeightPtr quantized_weight() const;
  /// Tenon's own operations have tags too.
  bool has(Tag tag) const;
  /// Returns the name that printed graphs and error messages use.
  std::string name() const;

  std::optional<size_t> position_of(std::string_view parameter) const;
  /// Returns the argument for one of the operator's parameters.
  const Argument& operator[](std::string_view parameter) const;
  /// Returns the variables whose elements the node reads, which omits those of `shape_only`.
  std::vector<VariableId> operands() const;
  /// Returns the first result's variable, if there is one.
  VariableId result() const { return results.empty() ? kNoVariable : results[0].id; }

  void remove() { operation = Removed(); }

  Operation operation;
  std::vector<Argument> arguments;
  std::vector<Argument> results;
  std::string origin = {};  ///< This is the path of the PyTorch module that made the node.
  /// A decomposition wrote the node in terms of the example's strides, which the model never read.
  bool assumes_example_strides = false;
};

/// Names a node and its module for a message, as in "add.Tensor in layers.0".
std::string location_of(const Node& node);

/// Makes a call of `op`. The parameters after `arguments` take their defaults.
Node make_node(Op op, std::vector<Argument> arguments, VariableId result, std::string origin);

struct Graph {
  Variable& operator[](VariableId id) { return variables[id]; }
  const Variable& operator[](VariableId id) const { return variables[id]; }
  VariableId variable_count() const { return static_cast<VariableId>(variables.size()); }

  VariableId add(Variable variable);
  /// Adds a variable with the description of `model`, and no value.
  VariableId add_like(VariableId model);
  VariableId add_constant(std::string name, const Tensor& value, bool learned);

  /// Returns the value of an argument that is a constant tensor, or else an undefined tensor.
  Tensor constant_of(const Argument& argument) const;

  /// Returns a variable's meta tensor or number. It is None if that depends on data.
  Value described(VariableId id) const;
  /// Whether a tensor has the size of its meta tensor in this dimension at every call.
  bool is_fixed(const Argument& tensor, int64_t dim) const;
  /// Whether a node has a number that may differ from call to call, other than a view's sizes.
  bool reads_varying_numbers(const Node& node) const;

  /// Whether a node takes or gives anything complex. Passes that compute with it leave it alone.
  bool is_complex(const Node& node) const;

  /// Drops the removed nodes, and releases the constants that nothing reads.
  void compact();

  std::vector<Variable> variables;
  std::vector<VariableId> inputs;
  std::vector<Node> nodes;
  std::vector<Argument> outputs;
  /// A generic graph serves all sizes. Its meta tensors are only examples, and its sizes stay
  /// nodes.
  bool is_generic = false;
  /// find_attention() or compose_views(), which skip generic graphs, changed this graph.
  bool needs_exact_sizes = false;
  /// A call refuses inputs that overlap one that the graph writes.
  bool has_disjoint_inputs = false;
};

}  // namespace tenon::program
