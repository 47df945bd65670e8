// Applies the decisions of precision.h: changes dtypes, and inserts casts between the two sides.
#include <tenon/functions.h>

#include <cmath>
#include <map>
#include <utility>

#include "core/dtypes.h"
#include "program/passes/dtype/precision.h"
#include "program/passes/dtype/reactions.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

class Converter {
 public:
  Converter(Graph& graph, DtypeChange change)
      : graph_(graph),
        aliases_(graph),
        change_(change),
        precision_(decide_precision(graph, aliases_, change)) {
    for (const Variable& variable : graph.variables) file_dtypes_.push_back(variable.dtype);
  }

  void run() {
    change_variables();
    size_t index = 0;
    for (Node& node : std::exchange(graph_.nodes, {}))
      convert(std::move(node), precision_.node_keeps_dtype[index++]);
    for (Argument& output : graph_.outputs) {
      if (converts(output.id)) output.id = as_dtype(output.id, change_.to, /*shares=*/true);
    }
  }

 private:
  bool converts(VariableId id) const {
    return id != kNoVariable && graph_[id].is_tensor && change_.converts(file_dtypes_[id]);
  }

  void change_variables() {
    std::vector<VariableId> constants;
    for (VariableId id = 0; id < graph_.variable_count(); ++id) {
      if (!converts(id) || precision_.variable_keeps_dtype[id]) continue;
      graph_[id].dtype = change_.to;
      if (graph_[id].constant.defined()) constants.push_back(id);
    }
    convert_constants(graph_, constants, [&](const Tensor& storage) {
      Tensor converted = empty_like(storage, change_.to);
      fused::cast_into(converted, storage);
      return converted;
    });
  }

  // Returns the dtype in which a node takes or gives a variable.
  ScalarType dtype_at(VariableId id, bool node_keeps_dtype) const {
    return node_keeps_dtype ? file_dtypes_[id] : change_.to;
  }

  void convert(Node node, bool keeps_dtype) {
    origin_ = node.origin;
    const std::optional<size_t> mask = attention_mask_position(node);
    for (size_t i = 0; i < node.arguments.size(); ++i) {
      Argument& argument = node.arguments[i];
      if (node.row() != nullptr && node.row()->ignores_elements_of(i)) continue;
      if (i == mask && !keeps_dtype && is_wide_mask(argument.id)) {
        argument.id = as_dtype(argument.id, kFloat, /*shares=*/true);
      } else {
        convert_argument(node, argument, keeps_dtype);
      }
    }
    // A factory would otherwise take the dtype of the tensor that lends it a shape, or float32.
    const std::optional<size_t> dtype = node.position_of("dtype");
    if (dtype && converts(node.result()) && floating(graph_, node.operands()).empty())
      node.arguments[*dtype] = Argument::literal(dtype_at(node.result(), keeps_dtype));
    std::vector<Node> casts;
    convert_results(node.results, keeps_dtype, casts);
    graph_.nodes.push_back(std::move(node));
    graph_.nodes.insert(graph_.nodes.end(), casts.begin(), casts.end());
  }

  // Only float16 is too narrow for a mask's values.
  bool is_wide_mask(VariableId id) const {
    return change_.to == kHalf && converts(id) && graph_[id].dtype != kHalf;
  }

  void convert_argument(const Node& node, Argument& argument, bool keeps_dtype) {
    for (Argument& item : argument.items) convert_argument(node, item, keeps_dtype);
    if (converts(argument.id)) {
      // Each pointwise reader gets a cast of its own, which then joins its fused chain.
      const ScalarType dtype = dtype_at(argument.id, keeps_dtype);
      const bool fuses = node.is_pointwise() && dtype != change_.to;
      argument.id = as_dtype(argument.id, dtype, /*shares=*/!fuses);
    }
    if (keeps_dtype) return;
    if (const auto* dtype = argument.value.get_if<ScalarType>()) {
      if (change_.converts(*dtype)) argument.value = change_.to;
    } else if (const auto* number = argument.value.get_if<Scalar>()) {
      // The lowest float32 is just beyond the lowest bfloat16.
      const double size = std::abs(number->toDouble()), limit = largest_finite(change_.to);
      const double old_limit = largest_finite(change_.from);
      if (size > limit && size <= old_limit && old_limit < 2 * limit)
        argument.value = std::copysign(limit, number->toDouble());
    }
  }

  void convert_results(std::vector<Argument>& results, bool keeps_dtype, std::vector<Node>& casts) {
    for (Argument& result : results) {
      convert_results(result.items, keeps_dtype, casts);
      if (!converts(result.id)) continue;
      const ScalarType stored = graph_[result.id].dtype,
                       computed = dtype_at(result.id, keeps_dtype);
      if (stored == computed) continue;
      const Argument uncast = Argument::of(graph_.add_like(result.id));
      graph_[uncast.id].dtype = computed;
      casts.push_back({Cast{stored}, {uncast}, {result}, origin_});
      result = uncast;
    }
  }

  // Returns a variable with the value of `id` in `dtype`. An earlier cast serves if `shares`.
  VariableId as_dtype(VariableId id, ScalarType dtype, bool shares) {
    if (graph_[id].dtype == dtype) return id;
    const auto known = casts_.find({id, dtype});
    if (known != casts_.end() && shares && !aliases_.is_pinned(id)) return known->second;
    const VariableId cast = graph_.add_like(id);
    graph_[cast].dtype = dtype;
    graph_.nodes.push_back({Cast{dtype}, {Argument::of(id)}, {Argument::of(cast)}, origin_});
    if (shares) casts_[{id, dtype}] = cast;
    return cast;
  }

  Graph& graph_;
  const Aliases aliases_;
  const DtypeChange change_;
  const Precision precision_;
  std::vector<ScalarType> file_dtypes_;
  std::map<std::pair<VariableId, ScalarType>, VariableId> casts_;
  std::string origin_;  // This is the module of the node that is being converted.
};

}  // namespace

void convert_dtype(Graph& graph, DtypeChange change) {
  if (change.from != change.to) Converter(graph, change).run();
}

}  // namespace tenon::program
