// Deciding which values and nodes keep the file's dtype when a model is loaded in another.
//
// A change of dtype may cost rounding, and nothing else. Widening therefore converts everything
// but bit casts. Narrowing converts what is stored: the weights, and the activations that go into
// and come out of layers. The arithmetic between layers keeps the file's dtype wherever rounding
// could do more harm:
//
// - A value is *sensitive* if it leads, with no layer between, to an operator that can magnify its
//   rounding without bound: a division, a root, a logarithm, a comparison and so on.
// - Where the new dtype has a smaller exponent range, a value *may overflow* if it comes from an
//   input, a large constant, or arithmetic such as a square. Additive masks are the common case.
// - A value that no parameter or input decides, such as a position's sine, is rounded only when it
//   meets one that does.
#pragma once

#include "program/ir/aliases.h"
#include "program/passes/dtype/dtype_change.h"

namespace tenon::program {

struct Precision {
  std::vector<bool> variable_keeps_dtype;
  std::vector<bool> node_keeps_dtype;  ///< Such a node computes in the dtypes of the file.
};

Precision decide_precision(const Graph& graph, const Aliases& aliases, DtypeChange change);

}  // namespace tenon::program
