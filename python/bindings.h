// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <tenon/tenon.h>

namespace tenon::python {

namespace nb = nanobind;

Value to_value(nb::handle object);
nb::object to_python(const Value& value);

/// Shares the memory of anything with __dlpack__, once the current stream may read it.
Tensor from_dlpack(nb::handle source);
/// Tensor.__dlpack__. `stream` is the consumer's, as the protocol numbers them.
nb::object to_dlpack(const Tensor& tensor, std::optional<intptr_t> stream);
std::pair<int, int> dlpack_device(const Tensor& tensor);

void bind_program(nb::module_& module);

}  // namespace tenon::python
