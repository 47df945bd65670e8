// Modules that hold other modules, or parameters.
#pragma once

#include <tenon/nn/module.h>

#include <any>

namespace tenon::nn {

/// Holds any module that has a forward(), and calls it with arguments whose types are checked when
/// it runs. With one tensor, it also reaches a forward() that has overloads or default arguments.
class TENON_API AnyModule {
 public:
  AnyModule() = default;
  template <class T>
  explicit AnyModule(std::shared_ptr<T> module) : module_(std::move(module)) {
    bind<T>();
  }
  template <class T>
  explicit AnyModule(const ModuleHolder<T>& holder) : module_(holder.base_ptr()) {
    bind<T>();
  }
  template <class T>
  requires std::is_base_of_v<Module, std::decay_t<T>>
  explicit AnyModule(T&& module)  // NOLINT(bugprone-forwarding-reference-overload): T is a Module.
      : module_(detail::own(new std::decay_t<T>(std::forward<T>(module)))) {
    bind<std::decay_t<T>>();
  }

  template <class T>
  AnyModule& operator=(std::shared_ptr<T> module) {
    *this = AnyModule(std::move(module));
    return *this;
  }

  template <class Result = Tensor, class... Arguments>
  Result forward(Arguments&&... arguments) const {
    return result_as<Result>(any_forward({std::any(std::forward<Arguments>(arguments))...}));
  }
  std::any any_forward(std::vector<std::any> arguments) const;

  bool is_empty() const { return module_ == nullptr; }
  /// Throws if it is empty.
  const Module::Pointer& ptr() const;
  /// These throw unless the module is a T, or what the holder T holds.
  template <class T>
  std::shared_ptr<T> ptr() const {
    const Module& stored = *ptr();
    auto module = std::dynamic_pointer_cast<T>(module_);
    if (module == nullptr) throw_other_type(typeid(T), typeid(stored));
    return module;
  }
  template <class T>
  decltype(auto) get() const {
    if constexpr (std::is_base_of_v<Module, T>) {
      return *ptr<T>();
    } else {
      return T(ptr<typename T::ContainedType>());
    }
  }
  AnyModule clone(const std::optional<Device>& device = nullopt) const;

  template <class T>
  static T result_as(std::any value) {
    return std::move(held<T>(value));
  }

 private:
  [[noreturn]] static void throw_other_type(const std::type_info& wanted,
                                            const std::type_info& given);
  static void check_count(const Module& module, size_t wanted, size_t given);

  template <class T>
  void bind() {
    if constexpr (requires(T & each, Tensor x) { each.forward(x); }) on_tensor_ = call_on_tensor<T>;
    if constexpr (requires { &T::forward; }) {
      if constexpr (!takes_one_tensor(&T::forward)) on_any_ = call_on_any<T>;
    }
  }
  template <class Owner, class Result>
  static constexpr bool takes_one_tensor(Result (Owner::*)(const Tensor&)) {
    return true;
  }
  static constexpr bool takes_one_tensor(...) { return false; }

  template <class T>
  static std::any call_on_tensor(Module& module, Tensor& x) {
    return dynamic_cast<T&>(module).forward(x);
  }
  template <class T>
  static std::any call_on_any(Module& module, std::vector<std::any>& given) {
    return call(dynamic_cast<T&>(module), &T::forward, given);
  }

  template <class T>
  static T& held(std::any& value) {
    if (value.type() != typeid(T)) throw_other_type(typeid(T), value.type());
    return *std::any_cast<T>(&value);
  }

  template <class T, class Owner, class Result, class... Parameters>
  static std::any call(T& module, Result (Owner::*)(Parameters...) const,
                       std::vector<std::any>& given) {
    return call(module, static_cast<Result (Owner::*)(Parameters...)>(nullptr), given);
  }
  template <class T, class Owner, class Result, class... Parameters>
  static std::any call(T& module, Result (Owner::*)(Parameters...), std::vector<std::any>& given) {
    check_count(module, sizeof...(Parameters), given.size());
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::any(module.forward(
          std::forward<Parameters>(held<std::decay_t<Parameters>>(given[kIndex]))...));
    }
    (std::index_sequence_for<Parameters...>());
  }

  Module::Pointer module_;
  std::any (*on_tensor_)(Module&, Tensor&) = nullptr;
  std::any (*on_any_)(Module&, std::vector<std::any>&) = nullptr;
};

/// Gives a module of a Sequential its name.
struct NamedAnyModule {
  template <class T>
  NamedAnyModule(std::string name, T&& module)
      : name(std::move(name)), module(std::forward<T>(module)) {}

  std::string name;
  AnyModule module;
};

/// Adds the accessors of a list to a container, whose children are its items.
template <class Derived>
class Listing : public Cloneable<Derived> {
 public:
  void reset() override {}

  size_t size() const { return self().items_.size(); }
  bool is_empty() const { return size() == 0; }
  auto begin() { return static_cast<Derived&>(*this).items_.begin(); }
  auto end() { return static_cast<Derived&>(*this).items_.end(); }
  auto begin() const { return self().items_.begin(); }
  auto end() const { return self().items_.end(); }

  /// These throw for an index out of range, or for a module of another type.
  template <class T = Module>
  std::shared_ptr<T> ptr(size_t index) const {
    if (index >= size())
      throw Error("expected an index below " + std::to_string(size()) + ", got " +
                  std::to_string(index));
    auto module = std::dynamic_pointer_cast<T>(pointer_of(self().items_[index]));
    if (module == nullptr) throw Error("module " + std::to_string(index) + " is of another type");
    return module;
  }
  template <class T>
  T& at(size_t index) const {
    return *ptr<T>(index);
  }
  Module::Pointer operator[](size_t index) const { return ptr(index); }

  template <class Modules>
  void extend(const Modules& modules) {
    for (const auto& module : modules) static_cast<Derived&>(*this).push_back(module);
  }

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
  static const Module::Pointer& pointer_of(const Module::Pointer& module) { return module; }
  static const Module::Pointer& pointer_of(const AnyModule& module) { return module.ptr(); }
};

/// Calls its modules in order, each on the result of the one before.
class TENON_API SequentialImpl : public Listing<SequentialImpl> {
 public:
  SequentialImpl() = default;
  template <class... Modules>
  requires(!(std::is_same_v<std::decay_t<Modules>, SequentialImpl> && ...))  //
      explicit SequentialImpl(Modules&&... modules) {
    (push_back(std::forward<Modules>(modules)), ...);
  }
  explicit SequentialImpl(std::initializer_list<NamedAnyModule> modules);

  template <class Result = Tensor, class... Arguments>
  Result forward(Arguments&&... arguments) {
    return AnyModule::result_as<Result>(run({std::any(std::forward<Arguments>(arguments))...}));
  }

  /// A module without a name is named by its position.
  template <class T>
  void push_back(T&& module) {
    add(AnyModule(std::forward<T>(module)));
  }
  template <class T>
  void push_back(const std::string& name, T&& module) {
    add(name, AnyModule(std::forward<T>(module)));
  }

  Pointer clone(const std::optional<Device>& device = nullopt) const override;

 private:
  friend Listing;
  void add(AnyModule module);
  void add(const std::string& name, AnyModule module);
  std::any run(std::vector<std::any> arguments);

  std::vector<AnyModule> items_;
};

class Sequential : public ModuleHolder<SequentialImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  Sequential() = default;
  Sequential(std::initializer_list<NamedAnyModule> modules) : ModuleHolder(modules) {}
};

/// Holds modules, so that their parameters count. It has no forward().
class TENON_API ModuleListImpl : public Listing<ModuleListImpl> {
 public:
  ModuleListImpl() = default;
  template <class... Modules>
  requires(!(std::is_same_v<std::decay_t<Modules>, ModuleListImpl> && ...))  //
      explicit ModuleListImpl(Modules&&... modules) {
    (push_back(std::forward<Modules>(modules)), ...);
  }

  template <class T>
  void push_back(T&& module) {
    insert(size(), std::forward<T>(module));
  }
  void insert(size_t index, Pointer module);
  template <class T>
  void insert(size_t index, const ModuleHolder<T>& holder) {
    insert(index, holder.base_ptr());
  }
  template <class T>
  requires std::is_base_of_v<Module, std::decay_t<T>>
  void insert(size_t index, T&& module) {
    insert(index, detail::own(new std::decay_t<T>(std::forward<T>(module))));
  }

  Pointer clone(const std::optional<Device>& device = nullopt) const override;

 private:
  friend Listing;
  std::vector<Pointer> items_;
};
TENON_MODULE(ModuleList);

/// Holds modules by name.
class TENON_API ModuleDictImpl : public PlainLayer<ModuleDictImpl> {
 public:
  using Pairs = std::vector<std::pair<std::string, Pointer>>;

  ModuleDictImpl() = default;
  explicit ModuleDictImpl(const Pairs& modules) { update(modules); }
  explicit ModuleDictImpl(const OrderedDict<std::string, Pointer>& modules) {
    update(modules.pairs());
  }

  /// These add modules, or replace those of the same names.
  void update(const Pairs& modules);
  void update(const OrderedDict<std::string, Pointer>& modules) { update(modules.pairs()); }
  void insert(const std::string& name, const Pointer& module) { update(Pairs{{name, module}}); }
  Pointer pop(const std::string& name);
  void clear() { *this = {}; }

  Pointer operator[](const std::string& name) const { return items_[name]; }
  template <class T>
  T& at(const std::string& name) const {
    T* module = items_[name]->as<T>();
    if (module == nullptr) throw Error("the module '" + name + "' is of another type");
    return *module;
  }
  bool contains(const std::string& name) const { return items_.contains(name); }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.is_empty(); }
  Pairs items() const { return items_.pairs(); }
  std::vector<std::string> keys() const { return items_.keys(); }
  std::vector<Pointer> values() const { return items_.values(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  Pointer clone(const std::optional<Device>& device = nullopt) const override;

 private:
  OrderedDict<std::string, Pointer> items_;
};
TENON_MODULE(ModuleDict);

/// Adds what a list and a dictionary of parameters share. Each parameter keeps its requires_grad().
template <class Derived>
class ParameterHolder : public PlainLayer<Derived> {
 public:
  size_t size() const { return this->parameters_.size(); }
  auto begin() const { return this->parameters_.begin(); }
  auto end() const { return this->parameters_.end(); }

  Module::Pointer clone(const std::optional<Device>& device = nullopt) const override {
    auto* copy = new Derived();
    Module::Pointer owner = detail::own(copy);
    for (const auto& item : *this) copy->register_parameter(item.key(), item->new_empty(0), false);
    copy->copy_members(*this, device);
    return owner;
  }
};

class ParameterListImpl : public ParameterHolder<ParameterListImpl> {
 public:
  template <class... Tensors>
  requires(std::is_convertible_v<Tensors, Tensor>&&...) explicit ParameterListImpl(
      const Tensors&... tensors) {
    (append(tensors), ...);
  }

  void append(const Tensor& tensor) {
    register_parameter(std::to_string(size()), tensor, tensor.requires_grad());
  }
  Tensor& at(size_t index) { return parameters_[std::to_string(index)]; }
  Tensor& operator[](size_t index) { return at(index); }
  bool is_empty() const { return size() == 0; }
};
TENON_MODULE(ParameterList);

class ParameterDictImpl : public ParameterHolder<ParameterDictImpl> {
 public:
  Tensor& insert(std::string name, const Tensor& tensor) {
    return register_parameter(std::move(name), tensor, tensor.requires_grad());
  }
  Tensor pop(const std::string& name) {
    Tensor tensor = get(name);
    parameters_.erase(name);
    return tensor;
  }
  Tensor& get(const std::string& name) { return parameters_[name]; }
  Tensor& operator[](const std::string& name) { return get(name); }
  bool contains(const std::string& name) const { return parameters_.contains(name); }
  std::vector<std::string> keys() const { return parameters_.keys(); }
  std::vector<Tensor> values() const { return parameters_.values(); }
  bool empty() const { return size() == 0; }
};
TENON_MODULE(ParameterDict);

/// Makes a module of a function, which gets the input and then any further arguments.
class FunctionalImpl : public PlainLayer<FunctionalImpl> {
 public:
  explicit FunctionalImpl(std::function<Tensor(Tensor)> function)
      : function_(std::move(function)) {}
  template <class Function, class First, class... Rest>
  FunctionalImpl(Function function, First first, Rest... rest)
      : function_([=](const Tensor& x) { return function(x, first, rest...); }) {}

  Tensor forward(const Tensor& input) { return function_(input); }

 private:
  std::function<Tensor(Tensor)> function_;
};
TENON_MODULE(Functional);

}  // namespace tenon::nn
