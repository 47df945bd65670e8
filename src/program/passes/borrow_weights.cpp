#include <cstring>
#include <map>

#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

bool hold_the_same_bits(const Tensor& own, const Tensor& lent) {
  if (own.scalar_type() != lent.scalar_type() || own.sizes() != lent.sizes() ||
      own.strides() != lent.strides() || !own.is_non_overlapping_and_dense() || own.numel() == 0)
    return false;
  // Most candidates differ at once, and need not leave their device whole.
  const auto agree_in = [&](int64_t count) {
    const Tensor start = lent.as_strided({count}, {1}).to(kCPU);
    return std::memcmp(own.data_ptr(), start.data_ptr(), start.nbytes()) == 0;
  };
  return agree_in(std::min<int64_t>(own.numel(), 64)) && agree_in(own.numel());
}

}  // namespace

void borrow_weights(Graph& graph, const Graph& lender) {
  const Aliases aliases(graph), lender_aliases(lender);
  // Two exports may name a weight differently, so its size finds the candidates.
  std::multimap<int64_t, VariableId> offered;
  for (VariableId id = 0; id < lender.variable_count(); ++id) {
    if (lender[id].constant.defined() && !lender_aliases.is_pinned(id))
      offered.emplace(lender[id].constant.numel(), id);
  }
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    if (!graph[id].constant.defined() || aliases.is_pinned(id)) continue;
    const auto [first, last] = offered.equal_range(graph[id].constant.numel());
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      return hold_the_same_bits(graph[id].constant, lender[entry.second].constant);
    });
    if (found == last) continue;
    release_constant(graph, id);
    graph[id].constant = lender[found->second].constant;
    graph[id].packed = lender[found->second].packed;
  }
}

}  // namespace tenon::program
