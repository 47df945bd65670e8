// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <tenon/tenon.h>

namespace tenon::python {

namespace nb = nanobind;

/// These convert between Python objects and the arguments and results of tenon::call().
Value to_value(nb::handle object);
nb::object to_python(const Value& value);

void bind_autograd(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_indexing(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_program(nb::module_& module);
void bind_tracing(nb::module_& module);

}  // namespace tenon::python
