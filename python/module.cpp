// The extension module tenon._native.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "caller_streams.h"
#include "dlpack.h"

namespace tenon::python {
namespace {

using namespace nb::literals;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

nb::object call_operator(std::string_view name, const nb::tuple& args, const nb::dict& kwargs) {
  std::vector<Value> positional;
  Keywords keywords;
  for (const nb::handle argument : args) positional.push_back(to_value(argument));
  for (const auto [key, argument] : kwargs) {
    auto keyword = nb::cast<std::string>(key);
    if (keyword == "from_") keyword.pop_back();  // Python reserves the schema's name.
    keywords.emplace_back(std::move(keyword), to_value(argument));
  }
  CallerStreams streams;
  for (const Value& value : positional) streams.add_value(value);
  for (const auto& [keyword, value] : keywords) streams.add_value(value);
  std::vector<Value> results;
  streams.run([&] { results = call(name, positional, keywords); });
  if (results.size() > 1) return nb::tuple(to_python(results));
  return results.empty() ? nb::none() : to_python(results[0]);
}

void save(const std::string& path, const std::map<std::string, Tensor>& tensors) {
  CallerStreams streams;
  for (const auto& [name, tensor] : tensors) streams.add(tensor);
  streams.run([&] { save_safetensors(path, tensors); });
}

void bind_enums(nb::module_& module) {
  nb::enum_<ScalarType> dtypes(module, "dtype");
  for (const ScalarType dtype : scalar_types()) dtypes.value(dtype_name(dtype), dtype);
  nb::enum_<MemoryFormat>(module, "memory_format")
      .value("contiguous_format", MemoryFormat::Contiguous)
      .value("preserve_format", MemoryFormat::Preserve)
      .value("channels_last", MemoryFormat::ChannelsLast)
      .value("channels_last_3d", MemoryFormat::ChannelsLast3d);
  nb::enum_<Layout>(module, "layout").value("strided", kStrided);
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def_prop_rw("cudnn_enabled", &Context::userEnabledCuDNN, &Context::setUserEnabledCuDNN)
      .def_prop_rw("onednn_enabled", &Context::userEnabledMkldnn, &Context::setUserEnabledMkldnn)
      .def_prop_rw("cudnn_benchmark", &Context::benchmarkCuDNN, &Context::setBenchmarkCuDNN)
      .def_prop_rw("cudnn_deterministic", &Context::deterministicCuDNN,
                   &Context::setDeterministicCuDNN)
      .def_prop_rw("cudnn_allow_tf32", &Context::allowTF32CuDNN, &Context::setAllowTF32CuDNN)
      .def_prop_rw("cublas_allow_tf32", &Context::allowTF32CuBLAS, &Context::setAllowTF32CuBLAS)
      .def_prop_rw("deterministic", &Context::deterministicAlgorithms,
                   [](Context& self, bool enabled) { self.setDeterministicAlgorithms(enabled); });
  module.def("global_context", globalContext, nb::rv_policy::reference);
  module.def("has_cuda", hasCUDA);
  module.def("has_cudnn", hasCuDNN);
  module.def("has_cufft", hasCuFFT);
  module.def("has_cusolver", hasCuSOLVER);
  module.def("has_cusparselt", hasCuSPARSELt);
  module.def("has_onednn", hasMKLDNN);
  module.def("host_cache_bytes", [] { return host_cache_info().bytes; });
  module.def("set_host_cache_limit", set_host_cache_limit, "bytes"_a);
  module.def("empty_host_cache", empty_host_cache);
  module.def("cuda_is_available", cuda::is_available);
  module.def(
      "cuda_synchronize", [] { cuda::synchronize(); }, Unlocked());
  module.def("cuda_memory_allocated", [] { return cuda::memory_allocated(); });
  module.def("cuda_memory_reserved", [] { return cuda::memory_reserved(); });
  module.def(
      "cuda_empty_cache", [] { cuda::empty_cache(); }, Unlocked());
  module.def("manual_seed", manual_seed, "seed"_a);
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads, "count"_a);
}

// A message may quote bytes of a file that are not UTF-8.
void raise_error(const std::exception_ptr& thrown, void* type) try {
  std::rethrow_exception(thrown);
} catch (const Error& error) {
  const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
  PyErr_SetObject(static_cast<PyObject*>(type), message.ptr());
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // Other libraries may hold shared tensors until the very end.
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  nb::register_exception_translator(raise_error, error.ptr());
  const nb::exception<OutOfMemoryError> out_of_memory(module, "OutOfMemoryError", error);
  import_producers();
  bind_enums(module);
  bind_tensor(module);
  bind_autograd(module);
  nb::class_<Generator>(module, "Generator").def(nb::init<uint64_t>(), "seed"_a);
  bind_context(module);
  bind_indexing(module);
  bind_streams(module);
  bind_program(module);
  bind_tracing(module);
  module.def("call", call_operator, "name"_a, "args"_a, "kwargs"_a);
  module.def("schemas", [] {
    std::map<std::string_view, std::string_view> schemas;
    for (const OperatorInfo& op : operators()) schemas.emplace(op.name, op.schema);
    return schemas;
  });
  module.def("load_library", load_library, "path"_a);
  module.def("from_dlpack", from_dlpack, "source"_a);
  module.def(
      "load_safetensors",
      [](const std::string& path, const std::string& device) {
        return load_safetensors(path, device);
      },
      Unlocked());
  module.def("save_safetensors", save);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) { tenon::python::bind(module); }
