// The passes. Each is in a file of its name.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Gives each operator one spelling, makes in-place calls functional where nothing can tell, and
/// leaves only rigid variables depending on strides. Every other pass relies on it.
void simplify(Graph& graph);

void remove_dead_code(Graph& graph);

/// Runs now, on `device`, what no input decides. The constants are on that device.
void fold_constants(Graph& graph, Device device);

/// The same on the CPU, as a file loads. What would far outgrow the weights waits for the first
/// call.
void fold_small_constants(Graph& graph);

/// Into the convolution before it.
void fold_batch_norm(Graph& graph);

/// Where it is spelt out as a chain of operators.
void find_rms_norm(Graph& graph);

/// Makes the linear layers of one input, such as attention's three, one product.
void merge_projections(Graph& graph);

/// Makes the parameters and the inputs `dtype`, and all that is computed from them.
void convert_dtype(Graph& graph, ScalarType dtype);

/// Of 2-d convolutions, whose results then pass the layout on.
void make_channels_last(Graph& graph, Device device);

/// Of a specialised graph: leaves out the copies among views that the end result can do without.
void compose_views(Graph& graph);

/// Converts these constants' storages, so that those which shared memory still do.
void convert_constants(Graph& graph, ArrayRef<Slot> slots, TensorOptions options);

}  // namespace tenon::program
