// tenon.Tensor, and its conversions to Python's numbers and to NumPy's arrays.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "caller_streams.h"
#include "dlpack.h"

namespace tenon::python {
namespace {

using namespace nb::literals;

nb::tuple as_tuple(IntArrayRef values) { return nb::tuple(nb::cast(values.vec())); }

std::string to_text(const Tensor& self) {
  std::ostringstream text;
  CallerStreams(self).run([&] { text << self; });
  return text.str();
}

nb::object to_number(const Tensor& self) {
  if (self.numel() != 1) {
    throw nb::value_error(("only a tensor of one element is a number, and this one has " +
                           std::to_string(self.numel()))
                              .c_str());
  }
  Scalar number;
  CallerStreams(self).run([&] { number = self.item(); });
  return to_python(number);
}

// `next` walks over a contiguous tensor's elements.
template <class T>
nb::object nested(const T*& next, IntArrayRef sizes) {
  if (sizes.empty()) return to_python(Scalar(*next++));
  nb::list items;
  for (int64_t i = 0; i < sizes[0]; ++i) items.append(nested(next, sizes.slice(1)));
  return {std::move(items)};
}

template <class T>
nb::object to_list_of(const Tensor& self) {
  Tensor host;
  CallerStreams(self).run(
      [&] { host = self.to(kCPU, CppTypeToScalarType<T>::value).resolve_conj().contiguous(); });
  const T* next = host.data_ptr<T>();
  return nested(next, host.sizes());
}

nb::object to_list(const Tensor& self) {
  if (self.is_complex()) return to_list_of<Complex<double>>(self);
  if (self.is_floating_point()) return to_list_of<double>(self);
  if (self.scalar_type() == kBool) return to_list_of<bool>(self);
  return self.scalar_type() == kUInt64 ? to_list_of<uint64_t>(self) : to_list_of<int64_t>(self);
}

bool to_bool(const Tensor& self) {
  if (self.numel() != 1) {
    throw Error("the truth value of a tensor of " + std::to_string(self.numel()) +
                " elements is ambiguous; reduce it with any or all");
  }
  return PyObject_IsTrue(to_number(self).ptr()) == 1;
}

int64_t length(const Tensor& self) {
  if (self.dim() == 0) throw nb::type_error("a 0-d tensor has no len()");
  return self.size(0);
}

nb::object to_numpy(const Tensor& self, nb::handle dtype, std::optional<bool> copy) {
  const ScalarType own = self.scalar_type();
  const bool widens = own == kBFloat16 || own == kFloat8_e4m3fn || own == kFloat8_e5m2;
  if (widens && dtype.is_none()) {
    const std::string message =
        std::string("NumPy has no ") + dtype_name(own) +
        "; ask for another dtype, as in numpy.asarray(tensor, numpy.float32)";
    throw nb::type_error(message.c_str());
  }
  Tensor host = self;
  if (widens || !self.is_cpu()) {
    if (copy == false)
      throw nb::value_error("only a CPU tensor of a dtype that NumPy has converts without a copy");
    CallerStreams(self).run([&] { host = self.to(kCPU, widens ? kFloat : own); });
  }
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object array = numpy.attr("from_dlpack")(nb::cast(std::move(host)));
  return copy ? numpy.attr("array")(array, dtype, "copy"_a = *copy)
              : numpy.attr("asarray")(array, dtype);
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("shape", [](const Tensor& self) { return as_tuple(self.sizes()); })
      .def_prop_ro("dtype", &Tensor::scalar_type)
      .def_prop_ro("device", [](const Tensor& self) { return self.device().str(); })
      .def("stride", [](const Tensor& self) { return as_tuple(self.strides()); })
      .def("storage_offset", &Tensor::storage_offset)
      .def("numel", &Tensor::numel)
      .def("item", to_number)
      .def("tolist", to_list)
      .def("is_alias_of", &Tensor::is_alias_of, "other"_a)
      .def("is_conj", &Tensor::is_conj)
      .def("is_read_only", &Tensor::is_read_only)
      .def("__dlpack_device__", dlpack_device)
      .def("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__bool__", to_bool)
      .def("__int__", [](const Tensor& self) { return nb::int_(nb::handle(to_number(self))); })
      .def("__float__", [](const Tensor& self) { return nb::float_(nb::handle(to_number(self))); })
      .def("__complex__",
           [](const Tensor& self) { return nb::builtins()["complex"](to_number(self)); })
      .def("__len__", length)
      .def("__repr__", to_text);
  module.def("from_floats", [](const std::vector<double>& values) { return tensor(values); });
  module.def("from_integers", [](const std::vector<int64_t>& values) { return tensor(values); });
}

}  // namespace tenon::python
