// Gradients, for tenon.autograd.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tenon/autograd.h>

#include "caller_streams.h"

namespace tenon::python {
namespace {

using namespace nb::literals;
using MaybeTensors = std::vector<std::optional<Tensor>>;

std::optional<Tensor> or_none(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : nullopt;
}

// Runs `pass(gradients)` on the callers' streams, with undefined tensors in place of None.
template <class Pass>
void run_pass(const std::vector<Tensor>& outputs, const MaybeTensors& given, Pass pass) {
  CallerStreams streams;
  std::vector<Tensor> gradients;
  for (const Tensor& output : outputs) streams.add(output);
  for (const std::optional<Tensor>& gradient : given) {
    if (gradient) streams.add(*gradient);
    gradients.push_back(gradient.value_or(Tensor()));
  }
  streams.run([&] { pass(gradients); });
}

void backward(const Tensor& self, const std::optional<Tensor>& gradient,
              std::optional<bool> retain_graph, bool create_graph) {
  run_pass({self}, {gradient}, [&](const std::vector<Tensor>& given) {
    self.backward(given[0], retain_graph, create_graph);
  });
}

MaybeTensors grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                  const MaybeTensors& grad_outputs, std::optional<bool> retain_graph,
                  bool create_graph, bool allow_unused) {
  MaybeTensors found;
  run_pass(outputs, grad_outputs, [&](const std::vector<Tensor>& given) {
    for (const Tensor& each :
         autograd::grad(outputs, inputs, given, retain_graph, create_graph, allow_unused))
      found.push_back(or_none(each));
  });
  return found;
}

void set_grad(const Tensor& self, const std::optional<Tensor>& grad) {
  if (grad && (grad->sizes() != self.sizes() || grad->dtype() != self.dtype() ||
               grad->device() != self.device()))
    throw Error("expected a grad with its tensor's shape, dtype and device");
  self.mutable_grad() = grad.value_or(Tensor());
}

}  // namespace

void bind_autograd(nb::module_& module) {
  nb::borrow<nb::class_<Tensor>>(module.attr("Tensor"))
      .def_prop_ro("_version", &Tensor::_version, "Counts the writes to the memory.")
      .def_prop_rw(
          "requires_grad", &Tensor::requires_grad,
          [](const Tensor& self, bool requires_grad) { self.requires_grad_(requires_grad); })
      .def(
          "requires_grad_",
          [](nb::handle self, bool requires_grad) {
            nb::cast<const Tensor&>(self).requires_grad_(requires_grad);
            return nb::borrow(self);
          },
          "requires_grad"_a = true)
      .def_prop_ro("is_leaf", &Tensor::is_leaf)
      .def_prop_rw(
          "grad", [](const Tensor& self) { return or_none(self.grad()); }, set_grad,
          nb::for_setter(nb::arg("grad").none()))
      .def("retain_grad", &Tensor::retain_grad)
      .def("backward", backward, "gradient"_a = nb::none(), "retain_graph"_a = nb::none(),
           "create_graph"_a = false);
  module.def("grad", grad, "outputs"_a, "inputs"_a, "grad_outputs"_a, "retain_graph"_a.none(),
             "create_graph"_a, "allow_unused"_a);
  module.def("is_grad_enabled", GradMode::is_enabled);
  module.def("set_grad_enabled", GradMode::set_enabled, "enabled"_a);
}

}  // namespace tenon::python
