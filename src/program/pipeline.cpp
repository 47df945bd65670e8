#include "program/pipeline.h"

#include <fmt/format.h>

#include "program/passes/passes.h"

namespace tenon::program {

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

void prepare(Graph& graph, Device device, std::optional<ScalarType> dtype,
             const Switches& switches) {
  simplify(graph);
  if (switches[kDeadCode]) remove_dead_code(graph);
  if (switches[kConstants]) fold_small_constants(graph);
  if (switches[kBatchNorm]) fold_batch_norm(graph);
  if (switches[kRmsNorm]) find_rms_norm(graph);
  if (switches[kProjections]) merge_projections(graph);
  if (dtype) {
    convert_dtype(graph, *dtype);
    if (switches[kConstants]) fold_small_constants(graph);
  }
  if (switches[kChannelsLast]) make_channels_last(graph, device);
  std::vector<Slot> constants;
  for (Slot slot = 0; slot < std::ssize(graph.variables); ++slot) {
    if (graph[slot].constant.defined()) constants.push_back(slot);
  }
  convert_constants(graph, constants, device);
  for (const Slot slot : constants) graph[slot].packed = std::make_shared<PackedWeight>();
}

void describe_signature(const Graph& graph, ProgramInfo& info) {
  const auto described = [&](std::string name, Slot slot) {
    return TensorInfo{std::move(name), graph[slot].dtype, IntArrayRef(graph[slot].example).vec(),
                      graph[slot].dynamic};
  };
  for (const Slot input : graph.inputs) info.inputs.push_back(described(graph[input].name, input));
  for (const Argument& output : graph.outputs) {
    std::string name = std::to_string(info.outputs.size());
    const auto* number = output.value.get_if<Scalar>();
    info.outputs.push_back(
        output.slot != kNoSlot
            ? described(name, output.slot)
            : TensorInfo{
                  name, number != nullptr ? std::optional(number->type()) : std::nullopt, {}, {}});
  }
}

}  // namespace tenon::program
