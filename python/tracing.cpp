// What the back end of torch.compile needs, beyond the public module.
#include <nanobind/stl/map.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "caller_streams.h"
#include "program/traced_graph.h"

namespace tenon::python {
namespace {

Program load_traced(std::string json, std::map<std::string, Tensor> parameters,
                    std::set<std::string> resident_inputs, const std::string& device) {
  const detail::TracedGraph graph{std::move(json), std::move(parameters),
                                  std::move(resident_inputs)};
  CallerStreams streams;
  for (const auto& [name, parameter] : graph.parameters) streams.add(parameter);
  std::optional<Program> program;
  streams.run([&] { program = graph.load(device); });
  return std::move(program).value();
}

// Unlike DLPack, this keeps nothing alive, so a compiled model never holds on to a freed weight.
Tensor view_of_address(uintptr_t address, const std::vector<int64_t>& sizes,
                       const std::vector<int64_t>& strides, ScalarType dtype,
                       const std::string& device) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives an address as an integer.
  return from_blob(reinterpret_cast<void*>(address), sizes, IntArrayRef(strides),
                   TensorOptions(dtype).device(Device(device)));
}

}  // namespace

void bind_tracing(nb::module_& module) {
  module.def("load_traced", load_traced);
  module.def("view_of_address", view_of_address);
}

}  // namespace tenon::python
