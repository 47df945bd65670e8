// How one node reacts to rounded operands, from its operator's tags and its arguments.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// The first four are the tags of the same names. A sensitive node has none of them.
enum class Reaction { kSelects, kBounded, kWellConditioned, kContraction, kSensitive };

Reaction reaction_of(const Graph& graph, const Node& node);

/// Whether the node is a pointwise operator, in place or not.
bool is_elementwise(const Node& node);

/// Whether `holds` is true for the magnitude of a literal that joins the node's elements.
bool has_literal(const Node& node, FunctionRef<bool(double)> holds);
/// Whether such a literal may have no exact value in a 16-bit dtype.
bool has_inexact_literal(const Node& node);

/// Whether the node turns integers, which may be of any size, into floats.
bool converts_integers(const Graph& graph, const Node& node);

/// Returns the position of an attention node's additive mask, which may be float32 beside narrower
/// queries.
std::optional<size_t> attention_mask_position(const Node& node);
/// Returns what a GEMM adds to its product, unless that is a parameter. It may be a mask too.
VariableId gemm_addend(const Graph& graph, const Node& node);

/// Returns the floating tensors among `ids`.
std::vector<VariableId> floating(const Graph& graph, std::vector<VariableId> ids);
/// Returns the floating tensors that a node defines or writes.
std::vector<VariableId> floating_targets(const Graph& graph, const Node& node);

}  // namespace tenon::program
