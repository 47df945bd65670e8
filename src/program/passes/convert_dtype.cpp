// A file does not say which of its float32 values were so by choice. When the dtype narrows, those
// that no parameter or input decides, such as positions and their sines, stay as they are until
// they meet one that does.
#include <tenon/functions.h>

#include <cmath>
#include <set>
#include <utility>

#include "core/tensor_impl.h"
#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

double largest(ScalarType dtype) {
  return dtype == kHalf ? 65504 : dtype == kBFloat16 ? 0x1.fep127 : HUGE_VAL;
}

// A mask's lowest finite value must stay finite, or a row that it hides whole would give NaN.
Tensor saturated(const Tensor& tensor, ScalarType dtype) {
  const double limit = largest(dtype);
  if (limit >= largest(tensor.scalar_type())) return tensor.to(dtype, false, /*copy=*/true);
  return where(tensor.isinf(), tensor, tensor.clamp(-limit, limit)).to(dtype);
}

// That of most of the parameters' elements, or else of the first floating input.
std::optional<ScalarType> dtype_of_model(const Graph& graph) {
  std::map<ScalarType, int64_t> counts;
  for (const Variable& variable : graph.variables) {
    if (variable.learned && variable.constant.defined() && isFloatingType(variable.dtype))
      counts[variable.dtype] += variable.constant.numel();
  }
  if (!counts.empty())
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
        ->first;
  for (const Slot input : graph.inputs) {
    if (isFloatingType(graph[input].dtype)) return graph[input].dtype;
  }
  return std::nullopt;
}

// The scores that topk ranks, such as a router's. Narrowed, many would tie that their logits tell
// apart.
std::set<Slot> ranked_scores(const Graph& graph) {
  std::set<Slot> ranked, scores;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->is("topk")) ranked.insert(node->arguments[0].slot);
    if (node->result() == kNoSlot || !ranked.contains(node->result())) continue;
    const native::Operator* row = node->operation->aten;
    if (node->is("softmax.int") || node->is("_softmax") || node->is("sigmoid")) {
      scores.insert(node->result());
    } else if (node->is("reshape") || (row != nullptr && row->formula != nullptr)) {
      for (const Slot slot : slots_in(node->arguments)) ranked.insert(slot);
    }
  }
  return scores;
}

class Converter {
 public:
  Converter(Graph& graph, ScalarType from, ScalarType to)
      : graph_(graph),
        aliases_(graph),
        from_(from),
        to_(to),
        narrows_(elementSize(to) < elementSize(from)),
        scores_(narrows_ ? ranked_scores(graph) : std::set<Slot>()) {}

  void run() {
    std::vector<Slot> constants;
    for (Slot slot = 0; slot < std::ssize(graph_.variables); ++slot) {
      const Variable& variable = graph_[slot];
      if (variable.constant.defined() &&
          (variable.learned || aliases_.is_written(slot) || !narrows_) && convert(slot))
        constants.push_back(slot);
    }
    convert_constants(graph_, constants, to_);
    for (const Slot input : graph_.inputs) convert(input);
    for (Node& node : std::exchange(graph_.nodes, {})) {
      convert(node);
      graph_.nodes.push_back(std::move(node));
    }
    align(graph_.outputs, true);
  }

 private:
  bool convert(Slot slot) {
    if (!graph_[slot].is_tensor || graph_[slot].dtype != from_) return false;
    graph_[slot].dtype = to_;
    converted_.insert(slot);
    return true;
  }

  void convert(Node& node) {
    const auto is_converted = [&](Slot slot) { return converted_.contains(slot); };
    const auto names_dtype = [&](const Argument& argument) {
      return argument.value.get_if<ScalarType>() != nullptr &&
             *argument.value.get_if<ScalarType>() == from_;
    };
    // What is written keeps its dtype, and the branches of a condition are as the file has them.
    const bool stays = node.is("cond") || scores_.contains(node.result()) ||
                       std::ranges::any_of(written_by(node),
                                           [&](Slot slot) { return graph_[slot].dtype == from_; });
    const bool converts =
        !stays && (std::ranges::any_of(slots_in(node.arguments), is_converted) ||
                   (!narrows_ && std::ranges::any_of(node.arguments, names_dtype)));
    align(node.arguments, converts);
    if (!converts) return;
    for (Argument& argument : node.arguments) {
      const auto* number = argument.value.get_if<Scalar>();
      if (names_dtype(argument)) {
        argument.value = to_;
      } else if (number != nullptr && number->isFloatingPoint() &&
                 std::isfinite(number->toDouble()) && fills(node)) {
        argument.value = std::clamp(number->toDouble(), -largest(to_), largest(to_));
      }
    }
    for (const Slot slot : slots_in(node.results)) convert(slot);
  }

  // Whether its numbers become elements. Those of arithmetic keep the compute dtype's range.
  static bool fills(const Node& node) {
    const std::string& name = node.operation->name;
    return !node.operation->is_from_plugin() &&
           std::ranges::any_of(
               std::array{"fill", "full", "where", "scalar_tensor", "pad", "clamp", "scatter"},
               [&](const char* part) { return name.find(part) != std::string::npos; });
  }

  // Casts the tensors among `arguments` to the new dtype, or else back to the file's.
  void align(std::vector<Argument>& arguments, bool converts) {
    for (Argument& argument : arguments) {
      align(argument.items, converts);
      if (argument.slot == kNoSlot || !graph_[argument.slot].is_tensor) continue;
      if (converts ? graph_[argument.slot].dtype == from_ : converted_.contains(argument.slot))
        argument.slot = cast(argument.slot, converts ? to_ : from_);
    }
  }

  Slot cast(Slot slot, ScalarType dtype) {
    if (casts_.contains(slot) && !aliases_.is_written(slot)) return casts_[slot];
    const Slot result = casts_[slot] = graph_.add_like(slot);
    graph_[result].dtype = dtype;
    const auto run = [dtype](const Values& arguments, Device) {
      return Values{saturated(arguments[0].toTensor(), dtype)};
    };
    graph_.nodes.push_back({std::make_shared<Operation>(Operation{"cast", nullptr, true, run}),
                            {Argument::of(slot)},
                            {Argument::of(result)}});
    return result;
  }

  Graph& graph_;
  const Aliases aliases_;
  const ScalarType from_, to_;
  const bool narrows_;
  const std::set<Slot> scores_;
  std::set<Slot> converted_;
  std::map<Slot, Slot> casts_;
};

}  // namespace

void convert_dtype(Graph& graph, ScalarType dtype) {
  const std::optional<ScalarType> from = dtype_of_model(graph);
  if (from && from != dtype) Converter(graph, *from, dtype).run();
}

void convert_constants(Graph& graph, ArrayRef<Slot> slots, TensorOptions options) {
  std::map<std::pair<const Storage*, ScalarType>, std::vector<Slot>> sharing;
  for (const Slot slot : slots)
    sharing[{impl(graph[slot].constant).storage, graph[slot].constant.scalar_type()}].push_back(
        slot);
  for (const auto& [key, members] : sharing) {
    const Tensor first = graph[members[0]].constant;
    const Tensor whole =
        first.as_strided({key.first->memory.bytes / first.element_size()}, {1}, 0).to(options);
    for (const Slot slot : members) {
      Tensor& constant = graph[slot].constant;
      constant = whole.as_strided(constant.sizes(), constant.strides(), constant.storage_offset());
    }
  }
}

}  // namespace tenon::program
