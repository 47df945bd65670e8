#include "inspect.h"

#include <fmt/format.h>

#include <functional>
#include <numeric>

using tenon::Program;
using tenon::RegionInfo;
using tenon::TensorInfo;

std::string described(const RegionInfo& region) {
  return fmt::format("{:<11} {:<8} {}{}", region.kind, region.backend,
                     fmt::join(region.operators, " + "),
                     region.origin.empty() ? "" : "  in " + region.origin);
}

namespace {

using ::described;

std::string described_size(int64_t example, bool dynamic) {
  if (!dynamic) return std::to_string(example);
  return example < 0 ? "dynamic" : fmt::format("dynamic ({})", example);
}

std::string described(const TensorInfo& tensor) {
  if (!tensor.dtype) return tensor.name + ": None";
  std::vector<std::string> sizes;
  sizes.reserve(tensor.example.size());
  for (size_t dim = 0; dim < tensor.example.size(); ++dim)
    sizes.push_back(described_size(tensor.example[dim], tensor.dynamic[dim]));
  return fmt::format("{}: {} [{}]", tensor.name, tenon::dtype_name(*tensor.dtype),
                     fmt::join(sizes, ", "));
}

std::string described(const std::string& text) { return text; }

void print_section(const std::string& title, const auto& items) {
  if (!items.empty()) fmt::print("{}:\n", title);
  for (const auto& item : items) fmt::print("  {}\n", described(item));
}

std::vector<std::string> quantized_layers(const tenon::ProgramInfo& info) {
  std::vector<std::string> layers;
  for (const RegionInfo& region : info.regions) {
    for (const std::string& name : region.operators) {
      if (name.ends_with(".int8") || name.ends_with(".int4") || name.ends_with(".float8"))
        layers.push_back(fmt::format("{:<17} {}", name, region.origin));
    }
  }
  return layers;
}

}  // namespace

void inspect(const Request& request) {
  const tenon::ProgramInfo info =
      Program::inspect(request.model, request.options(), request.quantization());
  double elements = 0;
  for (const TensorInfo& weight : info.weights)
    elements +=
        std::accumulate(weight.example.begin(), weight.example.end(), 1.0, std::multiplies());
  fmt::print("Exported by PyTorch {}\n", info.torch_version);
  print_section("Inputs", info.inputs);
  print_section("Outputs", info.outputs);
  print_section(fmt::format("Weights ({} tensors, {:.0f} elements)", info.weights.size(), elements),
                info.weights);
  print_section(fmt::format("Regions ({})", info.regions.size()), info.regions);
  const std::vector<std::string> quantized = quantized_layers(info);
  print_section(fmt::format("Quantised ({})", quantized.size()), quantized);
  if (!info.why_not_replayed.empty()) fmt::print("Not replayed: {}\n", info.why_not_replayed);
  if (request.prints_graph) {
    fmt::print("Graph as read:\n{}", info.graph_as_read);
    if (!info.graph_as_planned.empty())
      fmt::print("Graph after the passes:\n{}", info.graph_as_planned);
  }
  print_section("Unsupported", info.unsupported);
  if (!info.unsupported.empty())
    throw tenon::Error("the model cannot run, as Tenon lacks what is listed as unsupported");
}
