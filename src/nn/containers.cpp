#include <tenon/nn/containers.h>

#include "core/check.h"
#include "core/os/type_names.h"

namespace tenon::nn {

std::any AnyModule::any_forward(std::vector<std::any> arguments) const {
  Tensor* only = arguments.size() == 1 ? std::any_cast<Tensor>(arguments.data()) : nullptr;
  if (only != nullptr && on_tensor_ != nullptr) return on_tensor_(*ptr(), *only);
  const std::string& name = ptr()->name();
  TENON_CHECK(on_any_ != nullptr, "{} has no forward() that takes these arguments", name);
  return on_any_(*module_, arguments);
}

const Module::Pointer& AnyModule::ptr() const {
  TENON_CHECK(module_ != nullptr, "expected a module, got an empty AnyModule");
  return module_;
}

AnyModule AnyModule::clone(const std::optional<Device>& device) const {
  AnyModule copy = *this;
  if (!is_empty()) copy.module_ = module_->clone(device);
  return copy;
}

void AnyModule::throw_other_type(const std::type_info& wanted, const std::type_info& given) {
  fail("expected a {}, got a {}", name_of_type(wanted), name_of_type(given));
}

void AnyModule::check_count(const Module& module, size_t wanted, size_t given) {
  TENON_CHECK(wanted == given, "expected {} arguments for the forward() of {}, got {}", wanted,
              module.name(), given);
}

SequentialImpl::SequentialImpl(std::initializer_list<NamedAnyModule> modules) {
  for (const auto& [name, module] : modules) add(name, module);
}

void SequentialImpl::add(AnyModule module) { add(std::to_string(size()), std::move(module)); }

void SequentialImpl::add(const std::string& name, AnyModule module) {
  register_module(name, module.ptr());
  items_.push_back(std::move(module));
}

std::any SequentialImpl::run(std::vector<std::any> arguments) {
  TENON_CHECK(!items_.empty(), "expected a Sequential with at least one module");
  for (const AnyModule& module : items_) {
    std::any result = module.any_forward(std::move(arguments));
    arguments.clear();
    arguments.push_back(std::move(result));
  }
  return std::move(arguments[0]);
}

Module::Pointer SequentialImpl::clone(const std::optional<Device>& device) const {
  const auto copy = std::make_shared<SequentialImpl>();
  copy->train(is_training());
  const std::vector<std::string> names = named_children().keys();
  for (size_t i = 0; i < size(); ++i) copy->add(names[i], items_[i].clone(device));
  return copy;
}

void ModuleListImpl::insert(size_t index, Pointer module) {
  TENON_CHECK(index <= size(), "expected an index of at most {}, got {}", size(), index);
  register_module(std::to_string(size()), module);
  items_.insert(items_.begin() + static_cast<std::ptrdiff_t>(index), std::move(module));
  for (size_t i = index; i < size(); ++i) replace_module(std::to_string(i), items_[i]);
}

Module::Pointer ModuleListImpl::clone(const std::optional<Device>& device) const {
  const auto copy = std::make_shared<ModuleListImpl>();
  copy->train(is_training());
  for (const Pointer& module : items_) copy->push_back(module->clone(device));
  return copy;
}

void ModuleDictImpl::update(const Pairs& modules) {
  for (const auto& [name, module] : modules) {
    if (contains(name)) {
      items_[name] = replace_module(name, module);
    } else {
      items_.insert(name, register_module(name, module));
    }
  }
}

Module::Pointer ModuleDictImpl::pop(const std::string& name) {
  Pointer module = items_[name];
  items_.erase(name);
  unregister_module(name);
  return module;
}

Module::Pointer ModuleDictImpl::clone(const std::optional<Device>& device) const {
  const auto copy = std::make_shared<ModuleDictImpl>();
  copy->train(is_training());
  for (const auto& item : items_) copy->insert(item.key(), (*item)->clone(device));
  return copy;
}

}  // namespace tenon::nn
