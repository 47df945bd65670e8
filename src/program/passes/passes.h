// The passes that rewrite a graph. Most are in a file of their name, and pipeline.cpp orders them.
#pragma once

#include <tenon/program.h>

#include "program/ir/graph.h"
#include "program/passes/dtype/dtype_change.h"

namespace tenon::program {

/// Gives each computation one spelling, and removes calls that return their argument unchanged.
/// Every other pass relies on it.
void canonicalize(Graph& graph);

/// Replaces an in-place pointwise call by its functional form where nothing can see the write.
void functionalize(Graph& graph);

/// Turns each buffer that a call overwrites before it reads it into plain values.
void remove_scratch_buffers(Graph& graph);

/// Lets attention read the heads of a cache where they are, instead of a copy that repeats them.
void share_cached_heads(Graph& graph);

/// Lets a specialised graph write a cache in place, where it computes a new one and copies that
/// back.
void update_in_place(Graph& graph);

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

/// Turns each layer whose weight is dequantised in the graph into one that reads it as it is. This
/// must come before any folding.
void find_quantized_layers(Graph& graph);

/// Narrows the range of each quantisation that follows a ReLU or another clamp, in place of that.
void fold_clamps_into_quantization(Graph& graph);

/// Quantises the constant weights of linear layers, and the embeddings that are tied to them.
void quantize_weights(Graph& graph, Quantization quantization);

/// Moves the quantised weights to their device, unless `lender` has equal ones. With `copies`, none
/// keeps the memory that it had.
void place_quantized_weights(Graph& graph, Device device, const Graph* lender, bool copies);

/// Folds each inference batch norm into the weight and bias of the convolution that feeds it.
void fold_batch_norm(Graph& graph);

/// Turns each other inference batch norm of a specialised graph into a product and a sum, which can
/// fuse with the operators around them.
void expand_batch_norm(Graph& graph, Device device);

/// Computes once what several nodes compute alike.
void share_subexpressions(Graph& graph);

/// Removes the nodes of a specialised graph that change nothing at its sizes.
void remove_no_ops(Graph& graph, Device device);

/// These replace the operators that spell out an RMS norm, a GELU or SiLU, or a linear layer by one
/// call.
void find_rms_norm(Graph& graph);
void find_activations(Graph& graph);
void find_linear(Graph& graph);

/// Does the same for attention, in a specialised graph whose constants are folded.
void find_attention(Graph& graph, Device device);

/// Lets attention read its operands where they are, without copying, scaling or repeating them
/// first. The parts of a mask that are causal or hide nothing become flags.
void simplify_attention(Graph& graph, Device device);

/// A norm must copy an input whose rows are not dense. This lets the input's later readers use that
/// copy, so that a transposed residual does not stay transposed through all the layers.
void keep_rows_dense(Graph& graph, Device device);

/// Folds a later bias, and a constant factor for each channel, into a linear layer.
void fold_into_linear(Graph& graph);
void fold_into_quantized_linear(Graph& graph);

/// Moves the addition of a residual before a linear layer's `permute`, where the GEMM can do it.
void add_before_permuting(Graph& graph, Device device);

/// Merges the linear layers that share an input, such as attention's three, into one GEMM.
void merge_projections(Graph& graph);

/// Converts the parameters, the inputs and the activations to a new dtype, except where that would
/// cost more than rounding. dtype/precision.h has the rules.
void convert_dtype(Graph& graph, DtypeChange change);

/// Gives 1-d convolutions a height of 1, so that make_channels_last() takes them too.
void lift_convolutions(Graph& graph);

/// Makes the weights of 2-d convolutions channels-last. Their results then pass the layout on.
void make_channels_last(Graph& graph, Device device);

/// Composes each run of views and copies in a specialised graph, and drops the copies that its end
/// can do without.
void compose_views(Graph& graph);

/// Replaces each constant on the CPU by the equal one of another graph, where there is one.
void borrow_weights(Graph& graph, const Graph& lender);

/// Frees a constant that a pass has replaced at once, so that a load never holds the weights twice.
void release_constant(Graph& graph, VariableId id);

/// Replaces the storage of each of these constants by what `convert` makes of a 1-d view of it.
/// Constants that shared memory still do.
void convert_constants(Graph& graph, ArrayRef<VariableId> ids,
                       FunctionRef<Tensor(const Tensor&)> convert);

}  // namespace tenon::program
