// Handing a call's outputs to the caller.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Returns tensors that later calls leave alone, each dense in its entry of `orders`. An output
/// that is not `fresh` is copied. A number becomes a 0-d tensor, and None an undefined one.
/// An output that is one of the inputs `returnable` is not copied either.
std::vector<Tensor> own_results(const Values& outputs, const std::vector<bool>& fresh,
                                ArrayRef<Shape> orders, TensorList returnable);

/// Throws if results like `metas` do not fit `targets`, or if those cannot all be written.
void check_targets(TensorList metas, TensorList targets);

/// Copies the outputs into `targets` as if all at once, so a target may be an input of the call.
void copy_results(const Values& outputs, TensorList targets);

}  // namespace tenon::program
