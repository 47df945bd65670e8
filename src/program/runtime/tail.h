// A replayed graph writes to fixed addresses, so its outputs must be copied for the caller. The
// nodes that make a large output can instead run after the replay, into memory that the caller
// keeps.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// The head's outputs are the tail's inputs. Both keep the numbers of the whole graph's variables.
struct SplitGraph {
  Graph head, tail;
};

/// Splits a static graph. The tail has no nodes unless a few at the end make a large output.
SplitGraph split_tail(const Graph& graph);

}  // namespace tenon::program
