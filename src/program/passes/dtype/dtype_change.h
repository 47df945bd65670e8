// Which dtypes change when a model is loaded in another one.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

struct DtypeChange {
  /// Whether tensors of this dtype change at all. Widening also takes the dtypes in between, such
  /// as the float32 sections of a bfloat16 model that is loaded as float64.
  bool converts(ScalarType dtype) const;
  /// Whether the new dtype lacks some values of the old one.
  bool narrows() const;
  /// Whether the new dtype has fewer bits of exponent.
  bool loses_range() const;

  ScalarType from, to;
};

/// Returns the change from the model's own dtype, which is that of most of its parameters'
/// elements, or else of its first floating input.
DtypeChange dtype_change(const Graph& graph, ScalarType to);

}  // namespace tenon::program
