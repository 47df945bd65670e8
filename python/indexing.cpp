// Python's indexing of tensors, which tenon/_tensor.py calls.
#include "caller_streams.h"

namespace tenon::python {
namespace {

using indexing::TensorIndex;

std::optional<int64_t> bound_of(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  const Py_ssize_t bound = PyNumber_AsSsize_t(value.ptr(), nullptr);  // It clamps a huge number.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return bound;
}

TensorIndex item_of(nb::handle item, CallerStreams& streams) {
  if (item.is_none()) return indexing::None;
  if (item.is(nb::ellipsis())) return indexing::Ellipsis;
  if (nb::isinstance<nb::bool_>(item)) return nb::cast<bool>(item);
  if (nb::isinstance<nb::slice>(item)) {
    return indexing::Slice(bound_of(item.attr("start")), bound_of(item.attr("stop")),
                           bound_of(item.attr("step")));
  }
  if (!nb::isinstance<Tensor>(item)) return bound_of(item).value_or(0);
  streams.add(nb::cast<const Tensor&>(item));
  return nb::cast<Tensor>(item);
}

std::vector<TensorIndex> items_of(const nb::list& index, CallerStreams& streams) {
  std::vector<TensorIndex> items;
  for (const nb::handle item : index) items.push_back(item_of(item, streams));
  return items;
}

}  // namespace

void bind_indexing(nb::module_& module) {
  module.def("index", [](const Tensor& self, const nb::list& index) {
    CallerStreams streams(self);
    const std::vector<TensorIndex> items = items_of(index, streams);
    Tensor result;
    streams.run([&] { result = self.index(items); });
    return result;
  });
  module.def("index_put", [](const Tensor& self, const nb::list& index, nb::handle given) {
    CallerStreams streams(self);
    const std::vector<TensorIndex> items = items_of(index, streams);
    const Value value = to_value(given);
    streams.add_value(value);
    streams.run([&] {
      const auto* number = value.get_if<Scalar>();
      number != nullptr ? self.index_put_(items, *number)
                        : self.index_put_(items, value.toTensor());
    });
  });
}

}  // namespace tenon::python
