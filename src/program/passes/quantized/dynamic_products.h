// Recognising torchao's dynamic int8, which quantises each row of the activations as it runs.
#pragma once

#include "program/passes/quantized/dequantized_weights.h"

namespace tenon::program {

struct DynamicProduct {
  Argument
      input;  ///< These are the activations before their quantisation, with any leading dimensions.
  QuantizedWeight weight;
};

/// Matches a node that multiplies the sums of an `_int_mm` by the scales of its input's rows.
std::optional<DynamicProduct> find_dynamic_product(const Graph& graph, const Uses& uses,
                                                   const DequantizedWeights& weights,
                                                   const Node& node);

}  // namespace tenon::program
