#include "program/passes/dtype/dtype_change.h"

#include <map>

#include "core/dtypes.h"

namespace tenon::program {

bool DtypeChange::converts(ScalarType dtype) const {
  if (dtype == to || !isFloatingType(dtype)) return false;
  return dtype == from || (holds_exactly(dtype, from) && holds_exactly(to, dtype));
}

bool DtypeChange::narrows() const { return !holds_exactly(to, from); }

bool DtypeChange::loses_range() const {
  return dtype_range(to).smallest_normal > dtype_range(from).smallest_normal;
}

DtypeChange dtype_change(const Graph& graph, ScalarType to) {
  std::map<ScalarType, int64_t> counts;
  for (const Variable& variable : graph.variables) {
    if (variable.learned && variable.constant.defined() &&
        contains(kFloatingDtypes, variable.dtype))
      counts[variable.dtype] += variable.constant.numel();
  }
  for (const Node& node : graph.nodes) {
    if (const WeightPtr weight = node.quantized_weight())
      counts[graph[node.result()].dtype] += weight->rows * weight->depth;
  }
  const auto commonest =
      std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  if (commonest != counts.end()) return {commonest->first, to};
  for (const VariableId input : graph.inputs) {
    if (contains(kFloatingDtypes, graph[input].dtype)) return {graph[input].dtype, to};
  }
  return {to, to};
}

}  // namespace tenon::program
