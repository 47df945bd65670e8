// The passes that rewrite a graph. Each is in a file of its name, and pipeline.cpp orders them.
#pragma once

#include "program/ir/graph.h"
#include "program/passes/dtype/dtype_change.h"

namespace tenon::program {

/// Gives each computation one spelling, and removes calls that return their argument unchanged.
/// Every other pass relies on it.
void canonicalize(Graph& graph);

/// Replaces an in-place pointwise call by its functional form where nothing can see the write.
void functionalize(Graph& graph);

/// Lets later passes and kernels choose the strides of plain values, by turning their views into
/// reshapes. Each pinned alias set instead starts from a tensor in PyTorch's layout.
void pin_layouts(Graph& graph);

/// Removes copies of plain values.
void remove_copies(Graph& graph);

/// Removes the nodes that no output, buffer, input or assertion depends on.
void remove_dead_code(Graph& graph);

/// Runs now, on `device`, the nodes that no input decides. The constants are on that device.
void fold_constants(Graph& graph, Device device);

/// Does the same on the CPU as a file loads. A result that would far outgrow the weights is left
/// for the first call.
void fold_small_constants(Graph& graph);

/// Folds each inference batch norm into the weight and bias of the convolution that feeds it.
void fold_batch_norm(Graph& graph);

/// Replaces the chain of operators that spells out an RMS norm by `rms_norm`.
void find_rms_norm(Graph& graph);

/// Merges the linear layers that share an input, such as attention's three, into one GEMM.
void merge_projections(Graph& graph);

/// Converts the parameters, the inputs and the activations to a new dtype, except where that would
/// cost more than rounding. dtype/precision.h has the rules.
void convert_dtype(Graph& graph, DtypeChange change);

/// Makes the weights of 2-d convolutions channels-last. Their results then pass the layout on.
void make_channels_last(Graph& graph, Device device);

/// Composes each run of views and copies in a specialised graph, and drops the copies that its end
/// can do without.
void compose_views(Graph& graph);

/// Replaces the storage of each of these constants by what `convert` makes of a 1-d view of it.
/// Constants that shared memory still do.
void convert_constants(Graph& graph, ArrayRef<VariableId> ids,
                       FunctionRef<Tensor(const Tensor&)> convert);

}  // namespace tenon::program
