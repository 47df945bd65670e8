// Graphs as text, for `tenon inspect --graph`, error messages and tests.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Prints one line for each input, constant and node, and one for the outputs:
///
///     %x: float32[2, 4] = input
///     %relu: float32[2, 4] = relu(%x)  # layers.0
///     return %relu
///
/// A dynamic size ends in "?". Trailing arguments that have their defaults are left out.
std::string to_text(const Graph& graph);

std::string to_text(const Value& literal);

/// Returns what an operation holds besides its name and its subgraphs.
std::string settings_of(const Node& node);

}  // namespace tenon::program
