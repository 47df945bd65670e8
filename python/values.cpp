// Converting between Python objects and the Values of tenon::call.
#include <nanobind/stl/string.h>

#include "bindings.h"

namespace tenon::python {
namespace {

template <class T>
bool is_a(nb::handle object) {
  return nb::isinstance(object, nb::type<T>());
}

// numpy.complex64 is no Python complex, and its __float__ would drop the imaginary part.
bool is_numpy_complex(nb::handle object) {
  const nb::object kind = nb::getattr(nb::getattr(object, "dtype", nb::none()), "kind", nb::none());
  return kind.equal(nb::str("c"));
}

}  // namespace

Value to_value(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<Tensor>(object)) return nb::cast<Tensor>(object);
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
    Value::List items;
    for (const nb::handle item : object) items.push_back(to_value(item));
    return items;
  }
  if (is_a<ScalarType>(object)) return nb::cast<ScalarType>(object);
  if (is_a<MemoryFormat>(object)) return nb::cast<MemoryFormat>(object);
  if (is_a<Layout>(object)) return nb::cast<Layout>(object);
  if (is_a<Generator>(object)) return nb::cast<Generator>(object);
  const bool array = nb::hasattr(object, "__dlpack__");
  if (!array && nb::hasattr(object, "__index__")) {
    int64_t integer = 0;
    if (nb::try_cast(nb::int_(object), integer)) return integer;
    if (uint64_t wide = 0; nb::try_cast(nb::int_(object), wide)) return wide;
    throw Error("expected an integer that fits in int64 or uint64, got " +
                nb::cast<std::string>(nb::repr(object)));
  }
  if (!array && (PyComplex_Check(object.ptr()) || is_numpy_complex(object))) {
    const Py_complex number = PyComplex_AsCComplex(object.ptr());
    return Scalar(Complex(number.real, number.imag));
  }
  if (!array && nb::hasattr(object, "__float__")) return nb::cast<double>(nb::float_(object));
  throw Error("cannot pass a " + nb::cast<std::string>(nb::inst_name(object)) + " to an operator" +
              (array ? "; convert it with tenon.from_dlpack" : ""));
}

nb::object to_python(const Value& value) {
  if (const auto* tensor = value.get_if<Tensor>()) return nb::cast(Tensor(*tensor));
  if (const auto* dtype = value.get_if<ScalarType>()) return nb::cast(*dtype);
  if (const auto* number = value.get_if<Scalar>()) {
    if (number->isBoolean()) return nb::cast(number->toBool());
    if (const Complex<double> parts = number->toComplexDouble(); number->isComplex())
      return nb::steal(PyComplex_FromDoubles(parts.real(), parts.imag()));
    if (number->isUnsigned()) return nb::cast(number->toUInt64());
    return number->isFloatingPoint() ? nb::cast(number->toDouble()) : nb::cast(number->toLong());
  }
  if (value.isNone()) return nb::none();
  nb::list items;
  for (const Value& item : value.toList()) items.append(to_python(item));
  return {std::move(items)};
}

}  // namespace tenon::python
