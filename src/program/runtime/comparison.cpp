#include "program/runtime/comparison.h"

#include <tenon/functions.h>

#include "core/dtypes.h"

namespace tenon::program {

void Comparison::add_reference(const Graph& graph, const Node& node, const Values& values) {
  for (const VariableId id : variables_in(node.results)) {
    const auto* tensor = values[id].get_if<Tensor>();
    if (tensor != nullptr && tensor->is_floating_point())
      expected_[graph[id].name] = tensor->to(kCPU, /*non_blocking=*/false, /*copy=*/true);
  }
}

void Comparison::add(const Graph& graph, const Node& node, const Values& values,
                     const RegionInfo& region) {
  for (const VariableId id : variables_in(node.results)) {
    const std::string& name = graph[id].name;
    if (const auto earlier = std::ranges::find(names_, name); earlier != names_.end()) {
      errors_.erase(errors_.begin() + (earlier - names_.begin()));
      names_.erase(earlier);
    }
    const auto* tensor = values[id].get_if<Tensor>();
    const auto expected = expected_.find(name);
    if (tensor == nullptr || expected == expected_.end() || node.has(Tag::kView) ||
        tensor->sizes() != expected->second.sizes())
      continue;
    names_.push_back(name);
    errors_.push_back({region, relative_error(*tensor, expected->second)});
  }
}

}  // namespace tenon::program

double tenon::relative_error(const Tensor& actual, const Tensor& expected) {
  TENON_CHECK(actual.sizes() == expected.sizes(), "expected equal shapes to compare, got {} and {}",
              actual.sizes(), expected.sizes());
  const ScalarType wide = actual.is_complex() || expected.is_complex() ? kComplexDouble : kDouble;
  const Tensor ours = actual.to(kCPU, wide), theirs = expected.to(kCPU, wide);
  // Masks hold infinities, or the lowest number of their dtype, which stands for one.
  const auto hides = [](const Tensor& values, ScalarType dtype) {
    return isFloatingType(dtype) ? values.le(dtype_range(dtype).lowest) : values.ne(values);
  };
  const Tensor agree = ours.isclose(theirs, 0, 0, /*equal_nan=*/true)
                           .logical_and_(theirs.isfinite().logical_not_())
                           .logical_or_(hides(ours, actual.scalar_type())
                                            .logical_and_(hides(theirs, expected.scalar_type())));
  const auto difference =
      linalg_vector_norm(ours.sub(theirs).masked_fill_(agree, 0)).item<double>();
  return difference == 0
             ? 0
             : difference / linalg_vector_norm(theirs.masked_fill(agree, 0)).item<double>();
}
