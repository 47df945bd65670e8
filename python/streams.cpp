// tenon.Stream.
#include <nanobind/stl/string.h>

#include <list>

#include "bindings.h"

namespace tenon::python {
namespace {

// These belong to the `with` blocks that the thread is in.
thread_local std::list<cuda::StreamGuard> guards;

}  // namespace

void bind_streams(nb::module_& module) {
  using namespace nb::literals;
  using cuda::Stream;
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<DeviceIndex>(), "device"_a = -1)
      .def_static("current", Stream::current, "device"_a = -1)
      .def_prop_ro("device", [](const Stream& self) { return self.device().str(); })
      .def_prop_ro("cuda_stream",
                   [](const Stream& self) { return reinterpret_cast<intptr_t>(self.native()); })
      .def("synchronize", &Stream::synchronize, nb::call_guard<nb::gil_scoped_release>())
      .def("query", &Stream::query)
      .def("wait_stream", &Stream::wait, "other"_a)
      .def("__enter__",
           [](nb::handle self) {
             guards.emplace_back(nb::cast<const Stream&>(self));
             return nb::borrow(self);
           })
      .def("__exit__", [](const Stream&, const nb::args&) {
        if (guards.empty()) throw Error("expected a stream that this thread has entered");
        guards.pop_back();
      });
}

}  // namespace tenon::python
