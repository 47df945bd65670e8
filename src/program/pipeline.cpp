#include "program/pipeline.h"

#include <fmt/format.h>

#include "core/os/mapped_file.h"
#include "program/fusion/fusion.h"
#include "program/ir/aliases.h"
#include "program/ir/verify.h"
#include "program/passes/passes.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

template <class Pass, class... Arguments>
void run(Pass pass, Graph& graph, const Arguments&... arguments) {
  static const bool verifies = std::getenv("TENON_VERIFY_GRAPHS") != nullptr;
  pass(graph, arguments...);
  if (verifies) verify(graph);
}

// The bodies of control flow run node by node, on operands whose strides the passes have chosen.
void prepare_bodies(Graph& graph) {
  for (Node& node : graph.nodes) {
    const auto* control = node.as<Control>();
    if (control == nullptr) continue;
    std::vector<Graph> bodies;
    for (const auto& given : control->bodies) {
      Graph& body = bodies.emplace_back(*given);
      for (const auto pass : {prepare_bodies, canonicalize, functionalize, pin_layouts})
        run(pass, body);
    }
    node.operation = make_control(*control, std::move(bodies));
  }
}

// With `copies`, which needs the CPU as the device, no constant stays in the mapped file. A large
// one of zeros, such as an empty cache, becomes pages that take no memory until they are written.
void move_constants(Graph& graph, Device device, bool copies) {
  std::vector<VariableId> constants;
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    if (graph[id].constant.defined()) constants.push_back(id);
  }
  convert_constants(graph, constants, [&](const Tensor& storage) {
    const Tensor bytes = storage.resolve_conj().view(kByte);
    if (copies && bytes.numel() >= detail::kLeastMappedZeros && !bytes.any().item().toBool())
      return detail::map_file(nullptr, 0, bytes.numel()).view(storage.scalar_type());
    return storage.to(TensorOptions(device), /*non_blocking=*/false, copies);
  });
  for (const VariableId id : constants) {
    if (graph[id].packed == nullptr) graph[id].packed = std::make_shared<PackedWeight>();
  }
}

}  // namespace

Switches switches_of(const ProgramOptions& options) {
  Switches switches;
  switches.set();
  for (const std::string& name : options.disable) {
    const auto* found = std::ranges::find(kOptimizationNames, name);
    TENON_CHECK(found != kOptimizationNames.end(),
                "there is no optimisation named \"{}\"; there are {}", name,
                fmt::to_string(fmt::join(kOptimizationNames, ", ")));
    switches.reset(found - kOptimizationNames.begin());
  }
  return switches;
}

LayoutCheck prepare(Graph& graph, Device device, std::optional<ScalarType> dtype,
                    const Switches& switches, const WeightPlan& weights) {
  run(prepare_bodies, graph);
  run(canonicalize, graph);
  run(functionalize, graph);
  if (switches[kCaches]) run(remove_scratch_buffers, graph);
  if (switches[kSimplifyAttention]) run(share_cached_heads, graph);
  if (switches[kDeadCode]) run(remove_dead_code, graph);
  LayoutCheck layout_check(graph);
  run(pin_layouts, graph);
  run(remove_copies, graph);
  if (switches[kDeadCode]) run(remove_dead_code, graph);
  if (switches[kSubexpressions]) run(share_subexpressions, graph);
  if (switches[kQuantized]) run(find_quantized_layers, graph);
  if (switches[kQuantized]) run(fold_clamps_into_quantization, graph);
  // Folding may change which dtype most of the weights have.
  const DtypeChange change = dtype_change(graph, dtype.value_or(kFloat));
  if (switches[kConstants]) run(fold_small_constants, graph);
  if (switches[kBatchNorm]) run(fold_batch_norm, graph);
  if (switches[kRmsNorm]) run(find_rms_norm, graph);
  if (switches[kActivations]) run(find_activations, graph);
  if (switches[kProjections]) run(find_linear, graph);
  if (switches[kDeadCode]) run(remove_dead_code, graph);
  if (weights.quantization != Quantization::kNone)
    run(quantize_weights, graph, weights.quantization);
  if (std::ranges::any_of(graph.nodes,
                          [](const Node& node) { return node.as<QuantizedLinear>() != nullptr; })) {
    if (switches[kSubexpressions]) run(share_subexpressions, graph);
    if (switches[kProducts]) run(fold_into_quantized_linear, graph);
  }
  if (dtype) {
    run(convert_dtype, graph, change);
    // Some of the model's own conversions now do nothing.
    run(canonicalize, graph);
    run(remove_copies, graph);
    if (switches[kConstants]) run(fold_small_constants, graph);
  }
  if (switches[kProjections]) run(merge_projections, graph);
  if (switches[kProducts]) run(fold_into_linear, graph);
  // cuDNN would copy the image of each 1-d convolution into that layout and back.
  if (switches[kChannelsLast] && device.is_cuda()) run(lift_convolutions, graph);
  if (switches[kChannelsLast]) run(make_channels_last, graph, device);
  if (weights.leaves_the_file && device.is_cpu())
    run(move_constants, graph, device, /*copies=*/true);
  if (weights.lender != nullptr) run(borrow_weights, graph, *weights.lender);
  run(move_constants, graph, device, /*copies=*/false);
  run(place_quantized_weights, graph, device, weights.lender, weights.leaves_the_file);
  return layout_check;
}

Graph compile(Graph graph, ArrayRef<Value> inputs, Device device, const Switches& switches) {
  run(specialize, graph, inputs, device);
  // The passes between these calls add a variable whenever they change anything.
  VariableId tidied = kNoVariable;
  const auto tidy = [&] {
    if (graph.variable_count() == tidied) return;
    if (switches[kNoOps]) run(remove_no_ops, graph, device);
    if (switches[kSubexpressions]) run(share_subexpressions, graph);
    if (switches[kDeadCode]) run(remove_dead_code, graph);
    if (switches[kConstants]) run(fold_constants, graph, device);
    tidied = graph.variable_count();
  };
  tidy();
  if (switches[kFindAttention]) run(find_attention, graph, device);
  tidy();
  if (switches[kSimplifyAttention]) run(simplify_attention, graph, device);
  if (switches[kBatchNorm]) run(expand_batch_norm, graph, device);
  if (switches[kProducts]) run(add_before_permuting, graph, device);
  if (switches[kDenseRows]) run(keep_rows_dense, graph, device);
  tidy();
  if (switches[kCaches]) run(update_in_place, graph);
  if (switches[kHeads]) run(fuse_heads, graph, device, switches);
  if (switches[kViews]) run(compose_views, graph);
  run(fuse, graph, device, switches);
  return graph;
}

}  // namespace tenon::program
