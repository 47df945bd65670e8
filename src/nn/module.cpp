#include <tenon/nn/module.h>

#include <ostream>

#include "core/check.h"
#include "core/dtypes.h"
#include "core/os/type_names.h"
#include "nn/tensors.h"

namespace tenon::nn {
namespace {

using Tensors = OrderedDict<std::string, Tensor>;

std::string joined(const std::string& prefix, const std::string& name) {
  return prefix.empty() ? name : prefix + "." + name;
}

void check_name(const char* kind, const std::string& name) {
  TENON_CHECK(!name.empty() && name.find('.') == std::string::npos,
              "expected the name of a {} that is not empty and has no dot, got '{}'", kind, name);
}

void add_defined(Tensors& all, const std::string& prefix, const Tensors& own) {
  for (const auto& item : own) {
    if (item->defined()) all.insert(joined(prefix, item.key()), *item);
  }
}

void print(std::ostream& stream, const Module& module, const std::string& indentation) {
  module.pretty_print(stream);
  const auto children = module.named_children();
  if (children.is_empty()) return;
  stream << "(\n";
  for (const auto& child : children) {
    print(stream << indentation << "  (" << child.key() << "): ", **child, indentation + "  ");
    stream << '\n';
  }
  stream << indentation << ')';
}

}  // namespace

Module::Pointer detail::own(Module* module) { return Module::Pointer(module); }

void detail::throw_empty_holder() { fail("expected a module, got an empty holder"); }

Module::~Module() = default;

const std::string& Module::name() const {
  if (name_.empty()) name_ = name_of_type(typeid(*this));
  return name_;
}

Module::Pointer Module::clone(const std::optional<Device>&) const {
  fail("clone: {} must derive from Cloneable", name());
}

void Module::become_clone_of(const Module& original, const std::optional<Device>& device) {
  copy_members(original, device);
}

Module::Pointer Module::clone_of_same_class(const Module& original,
                                            const std::optional<Device>& device) const {
  Pointer copy = original.clone(device);
  const Module& made = *copy;
  TENON_CHECK(typeid(made) == typeid(*this), "clone: reset() made a {} in place of a {}", name(),
              original.name());
  return copy;
}

void Module::forget_members() {
  parameters_.clear();
  buffers_.clear();
  children_.clear();
}

void Module::copy_members(const Module& original, const std::optional<Device>& device) {
  TENON_CHECK(parameters_.keys() == original.parameters_.keys() &&
                  buffers_.keys() == original.buffers_.keys() &&
                  children_.keys() == original.children_.keys(),
              "clone: the reset() of {} must register all its parameters, buffers and children",
              name());
  const NoGradGuard no_grad;
  for (const auto member : {&Module::parameters_, &Module::buffers_}) {
    for (const auto& item : original.*member) {
      if (!item->defined()) continue;
      const Tensor& own = (this->*member)[item.key()];
      own.set_data(item->to(device.value_or(item->device()), item->scalar_type(),
                            /*non_blocking=*/false, /*copy=*/true));
      own.requires_grad_(item->requires_grad());
    }
  }
  for (const auto& child : original.children_)
    children_[child.key()]->become_clone_of(**child, device);
  is_training_ = original.is_training_;
}

Tensors Module::named_parameters(bool recurse) const {
  Tensors all;
  add_defined(all, "", parameters_);
  for (const auto& item : recurse ? named_modules({}, false) : decltype(children_)())
    add_defined(all, item.key(), (*item)->parameters_);
  return all;
}

Tensors Module::named_buffers(bool recurse) const {
  Tensors all;
  add_defined(all, "", buffers_);
  for (const auto& item : recurse ? named_modules({}, false) : decltype(children_)())
    add_defined(all, item.key(), (*item)->buffers_);
  return all;
}

std::vector<Tensor> Module::parameters(bool recurse) const {
  return distinct(named_parameters(recurse).values());
}
std::vector<Tensor> Module::buffers(bool recurse) const {
  return distinct(named_buffers(recurse).values());
}

OrderedDict<std::string, Module::Pointer> Module::named_modules(const std::string& prefix,
                                                                bool include_self) const {
  OrderedDict<std::string, Pointer> all;
  if (include_self) {
    const Pointer self = std::const_pointer_cast<Module>(weak_from_this().lock());
    TENON_CHECK(self != nullptr,
                "no shared_ptr owns this {}, so call modules() with include_self=false", name());
    all.insert(prefix, self);
  }
  for (const auto& child : children_) {
    for (const auto& item : (*child)->named_modules(joined(prefix, child.key())))
      all.insert(item.key(), *item);
  }
  return all;
}

void Module::apply(const std::function<void(Module&)>& function) {
  function(*this);
  for (const Pointer& child : children()) child->apply(function);
}

void Module::apply(const std::function<void(const std::string&, Module&)>& function,
                   const std::string& prefix) {
  function(prefix, *this);
  for (const auto& child : named_children()) (*child)->apply(function, joined(prefix, child.key()));
}

void Module::apply(const std::function<void(const Pointer&)>& function) const {
  for (const Pointer& module : modules()) function(module);
}

void Module::train(bool on) {
  for (const auto& child : children_) (*child)->train(on);
  is_training_ = on;
}

void Module::convert(const std::function<Tensor(const Tensor&)>& change) {
  const NoGradGuard no_grad;
  for (const Tensors* own : {&parameters_, &buffers_}) {
    for (const auto& item : *own) {
      if (!item->defined()) continue;
      const Tensor changed = change(*item);
      if (changed.is_same(*item)) continue;
      item->set_data(changed);
      if (item->grad().defined()) item->mutable_grad() = change(item->grad());
    }
  }
}

void Module::to(Device device, ScalarType dtype, bool non_blocking) {
  to(dtype, non_blocking);
  to(device, non_blocking);
}

void Module::to(ScalarType dtype, bool non_blocking) {
  TENON_CHECK(is_floating_or_complex(dtype),
              "to: expected a floating or complex dtype for a module, got {}", dtype);
  for (const auto& child : children_) (*child)->to(dtype, non_blocking);
  convert(
      [&](const Tensor& x) { return is_floating_or_complex(x.scalar_type()) ? x.to(dtype) : x; });
}

void Module::to(Device device, bool non_blocking) {
  for (const auto& child : children_) (*child)->to(device, non_blocking);
  convert([&](const Tensor& x) { return x.to(device, x.scalar_type(), non_blocking); });
}

void Module::to(MemoryFormat format) {
  for (const auto& child : children_) (*child)->to(format);
  const int64_t rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
  convert([&](const Tensor& x) {
    return x.dim() == rank || format == MemoryFormat::Contiguous ? x.clone(format) : x;
  });
}

void Module::zero_grad(bool set_to_none) {
  for (const auto& child : children_) (*child)->zero_grad(set_to_none);
  for (const auto& item : parameters_) {
    if (item->defined()) clear_grad(*item, set_to_none);
  }
}

void Module::pretty_print(std::ostream& stream) const {
  stream << name();
  const char* separator = "[";
  for (const auto& item : named_parameters(/*recurse=*/false))
    stream << std::exchange(separator, ", ") << item.key() << ": " << item->sizes();
  if (*separator == ',') stream << ']';
}

Tensor& Module::register_parameter(std::string name, Tensor tensor, bool requires_grad) {
  check_name("parameter", name);
  if (tensor.defined()) {
    if (!tensor.is_leaf()) tensor = tensor.detach();
    tensor.requires_grad_(requires_grad);
  }
  return parameters_.insert(std::move(name), std::move(tensor));
}

Tensor& Module::register_buffer(std::string name, Tensor tensor) {
  check_name("buffer", name);
  return buffers_.insert(std::move(name), std::move(tensor));
}

void Module::add_child(std::string name, Pointer module) {
  check_name("module", name);
  TENON_CHECK(module != nullptr, "expected a module for '{}', got null", name);
  children_.insert(std::move(name), std::move(module));
}

std::ostream& operator<<(std::ostream& stream, const Module& module) {
  print(stream, module, "");
  return stream;
}

}  // namespace tenon::nn
