// tenon._native.Program, which tenon/program.py wraps.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "caller_streams.h"

namespace tenon::python {
namespace {

using Tensors = std::vector<Tensor>;
using Outputs = std::vector<std::optional<Tensor>>;

Outputs with_nones(const Tensors& tensors) {
  Outputs outputs;
  for (const Tensor& tensor : tensors)
    outputs.push_back(tensor.defined() ? std::optional(tensor) : std::nullopt);
  return outputs;
}

// `source` is a path, or the bytes of a file.
Program load(nb::handle source, const std::string& device, std::optional<ScalarType> dtype,
             std::vector<std::string> disable, size_t cached_shapes, bool map_weights,
             const Program* share_weights_with, Quantization quantization) {
  const ProgramOptions options{device, dtype, std::move(disable), cached_shapes};
  const WeightOptions weights{map_weights, share_weights_with};
  if (nb::isinstance<nb::bytes>(source)) {
    const auto bytes = nb::borrow<nb::bytes>(source);
    const std::string_view content(bytes.c_str(), bytes.size());
    const nb::gil_scoped_release unlocked;
    return Program::load_from_memory(content.data(), content.size(), options, weights,
                                     quantization);
  }
  const auto path = nb::cast<std::string>(source);
  const nb::gil_scoped_release unlocked;
  return Program::load(path, options, weights, quantization);
}

// Returns the model's nesting, with the position of each output in its place.
nb::object positions_in(const OutputTree& tree) {
  if (tree.kind == OutputTree::kOutput) return nb::cast(tree.output);
  nb::list items;
  const nb::dict fields;
  for (const OutputTree& child : tree.children) {
    const nb::object positions = positions_in(child);
    items.append(positions);
    fields[nb::cast(child.name)] = positions;
  }
  if (tree.kind == OutputTree::kDictionary) return nb::borrow(fields);
  return tree.kind == OutputTree::kList ? nb::object(items) : nb::tuple(items);
}

Outputs run(const Program& program, const Tensors& inputs) {
  Tensors results;
  CallerStreams(inputs).run([&] { results = program.run(inputs); });
  return with_nones(results);
}

Outputs run_named(const Program& program, const std::map<std::string, Tensor>& inputs) {
  CallerStreams streams;
  for (const auto& [name, input] : inputs) streams.add(input);
  Tensors results;
  streams.run([&] { results = program.run_named(inputs); });
  return with_nones(results);
}

void run_into(const Program& program, const Tensors& inputs, const Outputs& outputs) {
  Tensors targets;
  for (const std::optional<Tensor>& output : outputs) {
    if (output && output->is_read_only()) {
      throw Error("expected output " + std::to_string(targets.size()) +
                  " to be writable, got a view of read-only memory");
    }
    targets.push_back(output.value_or(Tensor()));
  }
  CallerStreams streams(inputs);
  streams.add(targets);
  streams.run([&] { program.run_into(inputs, targets); });
}

std::vector<RegionInfo> profile(const Program& program, const Tensors& inputs) {
  std::vector<RegionInfo> regions;
  CallerStreams(inputs).run([&] { regions = program.profile(inputs); });
  return regions;
}

}  // namespace

void bind_program(nb::module_& module) {
  using namespace nb::literals;
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::enum_<Quantization>(module, "Quantization")
      .value("none", Quantization::kNone)
      .value("int8", Quantization::kInt8)
      .value("int4", Quantization::kInt4)
      .value("float8", Quantization::kFloat8);
  nb::class_<TensorInfo>(module, "TensorInfo")
      .def_ro("name", &TensorInfo::name)
      .def_ro("dtype", &TensorInfo::dtype)
      .def_ro("example", &TensorInfo::example)
      .def_ro("dynamic", &TensorInfo::dynamic);
  nb::class_<RegionInfo>(module, "RegionInfo")
      .def_ro("kind", &RegionInfo::kind)
      .def_ro("backend", &RegionInfo::backend)
      .def_ro("operators", &RegionInfo::operators)
      .def_ro("origin", &RegionInfo::origin)
      .def_ro("seconds", &RegionInfo::seconds);
  nb::class_<Program>(module, "Program")
      .def_static("load", load, "source"_a, "device"_a, "dtype"_a.none(), "disable"_a,
                  "cached_shapes"_a, "map_weights"_a, "share_weights_with"_a.none(),
                  "quantization"_a)
      .def_static("optimizations", Program::optimizations)
      .def_prop_ro("inputs", &Program::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Program::outputs, nb::rv_policy::copy)
      .def_prop_ro("device", [](const Program& self) { return self.device().str(); })
      .def_prop_ro("nesting", [](const Program& self) { return positions_in(self.output_tree()); })
      .def("run", run)
      .def("run_named", run_named)
      .def("run_into", run_into)
      .def("profile", profile)
      .def(
          "why_not_replayed",
          [](const Program& self, const Tensors& inputs) { return self.why_not_replayed(inputs); },
          Unlocked())
      .def(
          "session",
          [](const Program& self, const Program* other) {
            return other != nullptr ? self.session(*other) : self.session();
          },
          "other"_a.none(), Unlocked())
      .def("reset", &Program::reset, Unlocked());
}

}  // namespace tenon::python
