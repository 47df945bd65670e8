#include "program/shapes/layout_check.h"

#include "core/shape.h"
#include "program/ir/aliases.h"
#include "program/ir/layout.h"
#include "program/ir/uses.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

// Returns where a tensor starts in its storage, counted from where `base` does.
int64_t offset_from(const Tensor& base, const Tensor& tensor) {
  return tensor.defined() ? tensor.storage_offset() - base.storage_offset() : 0;
}

}  // namespace

std::vector<VariableId> layout_read_by(const Node& node) {
  return node.is(Op::view_dtype) ? std::vector<VariableId>() : strides_read_by(node);
}

LayoutCheck::LayoutCheck(const Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    for (const VariableId id : layout_read_by(node)) {
      if (node.assumes_example_strides) continue;
      watched_.push_back({node, id, /*reads_strides=*/true});
      depends_on_offsets_ |= aliases.has_input(id);
    }
    const bool may_copy = node.is_any({Op::reshape, Op::reshape_as, Op::flatten_using_ints,
                                       Op::ravel, Op::contiguous, Op::to_dtype});
    if (may_copy && aliases.is_written(node.result()) && !is_last_to_see_memory(graph, uses, index))
      watched_.push_back({node, node.arguments[0].id, /*reads_strides=*/false});
  }
  std::erase_if(watched_, [](const Watched& watched) { return watched.argument == kNoVariable; });
  if (watched_.empty()) return;
  graph_ = graph;
  for (Variable& variable : graph_.variables) {
    if (variable.constant.defined()) variable.constant = meta_like(variable.constant);
  }
  // Export drops a `contiguous()` that did nothing, so a `view` may not fit the given strides.
  for (Node& node : graph_.nodes) {
    if (node.is(Op::view)) node.operation = Call{&detail::operator_row(Op::reshape)};
    if (node.is(Op::view_as)) node.operation = Call{&detail::operator_row(Op::reshape_as)};
  }
}

void LayoutCheck::check(ArrayRef<Value> given, ArrayRef<Value> planned) const {
  if (watched_.empty()) return;
  Graph theirs = graph_, ours = graph_;
  specialize(theirs, given, kMeta);
  specialize(ours, planned, kMeta);
  for (const auto& [node, argument, reads_strides] : watched_) {
    const Tensor &their_input = theirs[argument].meta, &our_input = ours[argument].meta;
    if (!their_input.defined() || !our_input.defined()) continue;
    const VariableId result = node.result();
    const Tensor their_result = result != kNoVariable ? theirs[result].meta : Tensor();
    const Tensor our_result = result != kNoVariable ? ours[result].meta : Tensor();
    bool agrees = true;
    if (reads_strides) {
      agrees = same_strides(our_input.sizes(), our_input.strides(), their_input.strides()) &&
               (!node.has(Tag::kView) ||
                offset_from(their_input, their_result) == offset_from(our_input, our_result));
    } else if (their_result.defined() && our_result.defined()) {
      agrees = their_result.is_alias_of(their_input) == our_result.is_alias_of(our_input);
    }
    TENON_CHECK(
        agrees,
        "the inputs are not laid out in memory as they were at export, which changes {} {}; "
        "give them the strides and offsets of the example inputs, or export with these",
        reads_strides ? "the memory that is read by" : "whether a write passes through",
        location_of(node));
  }
}

}  // namespace tenon::program
