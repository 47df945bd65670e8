#include <tenon/functions.h>

#include <cmath>

#include "program/ir/aliases.h"
#include "program/ir/interpreter.h"
#include "program/ir/layout.h"
#include "program/ir/substitutions.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// Attention and recurrent layers are random only with dropout.
bool may_be_random(const Node& node) {
  const auto is_zero = [&](const char* chance) {
    return node.op() != Op::kNone && node.position_of(chance) && node[chance].is_number(0);
  };
  return node.has(Tag::kRandom) && !is_zero("dropout") && !is_zero("dropout_p");
}

// Folding at load may add this many elements, and as many again as the weights have.
constexpr double kFreeGrowth = 1 << 24;

// Returns the count that the file gives, or infinity if it depends on data.
double elements_of(const Variable& variable) {
  double count = 1;
  for (const int64_t size : variable.example) {
    if (size < 0) return HUGE_VAL;
    count *= static_cast<double>(size);
  }
  return count;
}

// Whether a constant looks like a weight of 8 bits or fewer, and not like a mask or a small table.
bool is_quantized_weight(const Graph& graph, const Uses& uses, VariableId id) {
  constexpr int64_t kLeastElements = 1 << 14;
  const Tensor& constant = graph[id].constant;
  if (!constant.defined() || constant.numel() < kLeastElements || constant.scalar_type() == kBool)
    return false;
  if (constant.is_floating_point()) return constant.element_size() == 1;
  if (constant.element_size() == 1) return constant.view(kByte).max().item<int64_t>() > 1;
  // Wider integers may each hold several values.
  const auto unpacks = [&](const auto& again, VariableId read) -> bool {
    return std::ranges::any_of(uses.readers(read), [&](int reader) {
      if (reader == std::ssize(graph.nodes)) return false;
      const Node& node = graph.nodes[reader];
      if (node.has(Tag::kView)) return node.result() != kNoVariable && again(again, node.result());
      return node.is_any({Op::bitwise_right_shift_Tensor, Op::bitwise_right_shift_Tensor_Scalar,
                          Op::__rshift___Tensor, Op::__rshift___Scalar});
    });
  };
  return unpacks(unpacks, id);
}

// Finds the nodes that must run at each call. A written alias set is folded whole or not at all,
// and only if its writes are over before any such node reads it.
class Variability {
 public:
  Variability(const Graph& graph, bool only_small)
      : aliases_(graph), varies_(graph.variables.size()), nodes_(graph.nodes.size()) {
    for (const VariableId input : graph.inputs) mark(input);
    for (VariableId id = 0; id < graph.variable_count(); ++id) {
      if (aliases_.is_written(id) && aliases_.has_constant(id)) mark(id);
    }
    mark_expansions(graph);
    while (sweep(graph)) {
    }
    if (only_small) mark_large(graph);
    while (only_small && sweep(graph)) {
    }
  }

  bool varies(size_t node) const { return nodes_[node]; }

 private:
  VariableId key(VariableId id) const { return aliases_.is_written(id) ? aliases_.set_of(id) : id; }
  void mark(VariableId id) { varies_[key(id)] = true; }

  // A quantised weight stays small, even where no kernel reads it so.
  void mark_expansions(const Graph& graph) {
    const Uses uses(graph);
    std::vector<bool> is_quantized(graph.variables.size());
    for (VariableId id = 0; id < graph.variable_count(); ++id)
      is_quantized[id] = is_quantized_weight(graph, uses, id);
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      nodes_[index] = node.as<Dequantize>() != nullptr && node["indices"].is_none();
      const std::vector<VariableId> results = variables_in(node.results);
      for (const VariableId id : node.operands()) {
        if (!is_quantized[id]) continue;
        for (const VariableId result : results) {
          is_quantized[result] = node.has(Tag::kView);
          if (!node.has(Tag::kView) && elements_of(graph[result]) >= elements_of(graph[id]))
            nodes_[index] = true;
        }
      }
    }
  }

  void mark_large(const Graph& graph) {
    double allowed = kFreeGrowth;
    for (const Variable& variable : graph.variables)
      allowed += variable.constant.defined() ? elements_of(variable) : 0;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      if (nodes_[index]) continue;
      double largest = 1, made = 0;
      for (const VariableId id : variables_in(graph.nodes[index].arguments))
        largest = std::max(largest, elements_of(graph[id]));
      for (const VariableId id : variables_in(graph.nodes[index].results))
        made += elements_of(graph[id]);
      nodes_[index] = !(made - largest <= allowed);
      if (!nodes_[index]) allowed -= std::max(made - largest, 0.0);
    }
  }

  // Returns whether it found more.
  bool sweep(const Graph& graph) {
    const auto varies = [&](VariableId id) { return varies_[key(id)]; };
    std::vector<bool> read(graph.variables.size());  // Only nodes that vary count as readers.
    bool found = false;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      const std::vector<VariableId> arguments = variables_in(node.arguments),
                                    results = variables_in(node.results),
                                    written = written_by(node);
      if (!nodes_[index] && !may_be_random(node) && std::ranges::none_of(arguments, varies) &&
          std::ranges::none_of(results, varies) &&
          std::ranges::none_of(written, [&](VariableId id) { return read[key(id)]; }))
        continue;
      found |= !nodes_[index];
      nodes_[index] = true;
      for (const VariableId id : arguments) read[key(id)] = true;
      for (const VariableId id : results) mark(id);
      for (const VariableId id : written) mark(id);
    }
    return found;
  }

  Aliases aliases_;
  std::vector<bool> varies_, nodes_;
};

// The file's sizes decided that this node is small enough to fold, so they must be true.
void check_sizes(const Graph& graph, const Node& node) {
  const std::optional<Values> results = infer(node, [&](VariableId id) {
    return graph[id].constant.defined() ? Value(meta_like(graph[id].constant)) : Value();
  });
  if (!results) return;
  for_each_result(node.results, *results, [&](VariableId id, const Value& value) {
    const auto* tensor = value.get_if<Tensor>();
    TENON_CHECK(tensor == nullptr || static_cast<double>(tensor->numel()) <= elements_of(graph[id]),
                "the graph is damaged ({} is larger than it says); export it again",
                graph[id].name);
  });
}

void fold(Graph& graph, Device device, bool only_small) {
  const Variability variability(graph, only_small);
  const Uses uses(graph);
  std::vector<bool> stays(graph.variables.size());
  Substitutions substitutions;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    Node& node = graph.nodes[index];
    substitutions.apply(node.arguments);
    const std::vector<VariableId> read = variables_in(node.arguments);
    if (variability.varies(index)) {
      for (const VariableId id : read) stays[id] = true;
      continue;
    }
    if (only_small) check_sizes(graph, node);
    const Values arguments =
        resolve(node.arguments, device, [&](VariableId id) { return Value(graph[id].constant); });
    const bool learned =
        std::ranges::any_of(read, [&](VariableId id) { return graph[id].learned; });
    for_each_result(node.results, run_node(node, arguments, device),
                    [&](VariableId id, const Value& value) {
                      const auto* tensor = value.get_if<Tensor>();
                      if (tensor == nullptr) return substitutions.set(id, Argument::literal(value));
                      graph[id].constant = *tensor;
                      graph[id].learned = learned;
                    });
    node.remove();
    for (const VariableId id : read) {
      if (!stays[id] && uses.readers(id).back() == index) graph[id].constant.reset();
    }
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

}  // namespace

void fold_constants(Graph& graph, Device device) { fold(graph, device, /*only_small=*/false); }
void fold_small_constants(Graph& graph) { fold(graph, kCPU, /*only_small=*/true); }

}  // namespace tenon::program
