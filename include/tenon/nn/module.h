// The base of every module, and the handle that holds one.
#pragma once

#include <tenon/functions.h>
#include <tenon/grad_mode.h>
#include <tenon/nn/options.h>
#include <tenon/nn/ordered_dict.h>

#include <functional>
#include <memory>

namespace tenon::nn {

template <class Contained>
class ModuleHolder;

/// Owns named parameters, buffers and child modules. A derived class adds a forward().
class TENON_API Module : public std::enable_shared_from_this<Module> {
 public:
  using Pointer = std::shared_ptr<Module>;

  Module() = default;
  explicit Module(std::string name) : name_(std::move(name)) {}
  Module(const Module&) = default;
  Module(Module&&) = default;
  Module& operator=(const Module&) = default;
  Module& operator=(Module&&) = default;
  virtual ~Module();

  /// Returns the name that the constructor was given, or else that of the class.
  const std::string& name() const;
  /// Returns a deep copy. The class must derive from Cloneable.
  virtual Pointer clone(const std::optional<Device>& device = nullopt) const;

  /// These list the defined tensors. A child's are named "child.name", as in PyTorch.
  OrderedDict<std::string, Tensor> named_parameters(bool recurse = true) const;
  OrderedDict<std::string, Tensor> named_buffers(bool recurse = true) const;
  /// These two list a tensor only once, even if several modules share it.
  std::vector<Tensor> parameters(bool recurse = true) const;
  std::vector<Tensor> buffers(bool recurse = true) const;

  OrderedDict<std::string, Pointer> named_children() const { return children_; }
  std::vector<Pointer> children() const { return children_.values(); }
  /// These list all the descendants. With `include_self`, a shared_ptr must own this module.
  OrderedDict<std::string, Pointer> named_modules(const std::string& prefix = {},
                                                  bool include_self = true) const;
  std::vector<Pointer> modules(bool include_self = true) const {
    return named_modules({}, include_self).values();
  }

  /// These call a function for this module, and then for each descendant.
  void apply(const std::function<void(Module&)>& function);
  void apply(const std::function<void(const std::string&, Module&)>& function,
             const std::string& prefix = {});
  void apply(const std::function<void(const Pointer&)>& function) const;

  virtual void train(bool on = true);
  void eval() { train(false); }
  virtual bool is_training() const { return is_training_; }

  /// These convert the parameters, their gradients and the buffers in place. As in PyTorch, a dtype
  /// leaves integer buffers alone, and a memory format applies to tensors of its rank.
  virtual void to(Device device, ScalarType dtype, bool non_blocking = false);
  virtual void to(ScalarType dtype, bool non_blocking = false);
  virtual void to(Device device, bool non_blocking = false);
  void to(MemoryFormat format);

  virtual void zero_grad(bool set_to_none = true);

  /// Returns this module as a T, or as what the holder T holds, or else null.
  template <class T>
  auto* as() {
    if constexpr (std::is_base_of_v<Module, T>) {
      return dynamic_cast<T*>(this);
    } else {
      return dynamic_cast<typename T::ContainedType*>(this);
    }
  }
  template <class T>
  const auto* as() const {
    return const_cast<Module*>(this)->as<T>();
  }

  /// Prints this module's own line, which by default has its name and its parameters' shapes.
  virtual void pretty_print(std::ostream& stream) const;

  /// A name must be new, and must not be empty or hold a dot. The tensor may be undefined.
  Tensor& register_parameter(std::string name, Tensor tensor, bool requires_grad = true);
  Tensor& register_buffer(std::string name, Tensor tensor);
  template <class T>
  std::shared_ptr<T> register_module(const std::string& name, std::shared_ptr<T> module) {
    add_child(name, module);
    return module;
  }
  template <class T>
  std::shared_ptr<T> register_module(const std::string& name, const ModuleHolder<T>& holder) {
    add_child(name, holder.base_ptr());
    return holder.ptr();
  }
  template <class T>
  std::shared_ptr<T> replace_module(const std::string& name, std::shared_ptr<T> module) {
    children_[name] = module;
    return module;
  }
  template <class T>
  std::shared_ptr<T> replace_module(const std::string& name, const ModuleHolder<T>& holder) {
    return replace_module(name, holder.ptr());
  }
  void unregister_module(const std::string& name) { children_.erase(name); }

 protected:
  /// A copy that reset() has rebuilt then takes the tensors and the children of its original.
  void forget_members();
  void copy_members(const Module& original, const std::optional<Device>& device);
  virtual void become_clone_of(const Module& original, const std::optional<Device>& device);
  /// Throws unless the clone is of this module's class.
  Pointer clone_of_same_class(const Module& original, const std::optional<Device>& device) const;

  OrderedDict<std::string, Tensor> parameters_;

 private:
  void add_child(std::string name, Pointer module);
  void convert(const std::function<Tensor(const Tensor&)>& change);

  OrderedDict<std::string, Tensor> buffers_;
  OrderedDict<std::string, Pointer> children_;
  mutable std::string name_;
  bool is_training_ = true;
};

/// Prints the module and its descendants.
TENON_API std::ostream& operator<<(std::ostream& stream, const Module& module);

namespace detail {

/// Takes over a module that `new` made. Programs compile far faster with this than with a
/// make_shared() for each class of module.
TENON_API Module::Pointer own(Module* module);
[[noreturn]] TENON_API void throw_empty_holder();

}  // namespace detail

/// Gives a module clone(). Its reset() must register all its parameters, buffers and children.
template <class Derived>
class Cloneable : public Module {
 public:
  using Module::Module;

  virtual void reset() = 0;

  Pointer clone(const std::optional<Device>& device = nullopt) const override {
    const NoGradGuard no_grad;
    auto* copy = new Derived(static_cast<const Derived&>(*this));
    Pointer owner = detail::own(copy);
    copy->forget_members();
    copy->reset();
    copy->copy_members(*this, device);
    return owner;
  }

 private:
  void become_clone_of(const Module& original, const std::optional<Device>& device) override {
    const Pointer owner = clone_of_same_class(original, device);
    const auto* copy = static_cast<const Derived*>(owner.get());
    if constexpr (std::is_copy_assignable_v<Derived>) {
      static_cast<Derived&>(*this) = *copy;
    } else {
      copy_members(*copy, device);
    }
  }
};

/// Shares a module, and calls its forward(). It is empty only if it was made from nullptr.
template <class Contained>
class ModuleHolder {
 public:
  using ContainedType = Contained;

  ModuleHolder() : typed_(new Contained()), owner_(detail::own(typed_)) {}
  ModuleHolder(std::nullptr_t) {}
  ModuleHolder(std::shared_ptr<Contained> module)
      : typed_(module.get()), owner_(std::move(module)) {}
  /// Passes the arguments to the module's constructor.
  template <class First, class... Rest>
  requires(sizeof...(Rest) > 0 || !(std::is_base_of_v<ModuleHolder, std::decay_t<First>> ||
                                    std::is_convertible_v<First, Module::Pointer>))  //
      explicit ModuleHolder(First&& first, Rest&&... rest)
      : typed_(new Contained(std::forward<First>(first), std::forward<Rest>(rest)...)),
        owner_(detail::own(typed_)) {}

  explicit operator bool() const { return !is_empty(); }
  bool is_empty() const { return !owner_; }
  /// These throw if it is empty.
  const Module::Pointer& base_ptr() const {
    if (is_empty()) detail::throw_empty_holder();
    return owner_;
  }
  std::shared_ptr<Contained> ptr() const { return {base_ptr(), typed_}; }
  Contained* get() const { return base_ptr(), typed_; }
  Contained* operator->() const { return get(); }
  Contained& operator*() const { return *get(); }

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return get()->forward(std::forward<Arguments>(arguments)...);
  }
  template <class Index>
  decltype(auto) operator[](Index&& index) const {
    return (*get())[std::forward<Index>(index)];
  }

 private:
  Contained* typed_ = nullptr;
  Module::Pointer owner_;
};

template <class T>
std::ostream& operator<<(std::ostream& stream, const ModuleHolder<T>& holder) {
  return stream << *holder;
}

/// Is the base of a layer that has options, but no parameters.
template <class Derived, class Options>
class Layer : public Cloneable<Derived> {
 public:
  Layer() = default;
  explicit Layer(Options given) : options(std::move(given)) {}
  template <class First, class Second>
  Layer(First first, Second second) : options(first, second) {}

  void reset() override {}

  Options options;
};

/// Is the base of a layer that has neither.
template <class Derived>
class PlainLayer : public Cloneable<Derived> {
 public:
  void reset() override {}
};

}  // namespace tenon::nn

/// Defines `Name` as the holder of `Impl`, or of `NameImpl`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_MODULE_OF(Name, Impl)                      \
  class Name : public ::tenon::nn::ModuleHolder<Impl> {  \
   public:                                               \
    using ::tenon::nn::ModuleHolder<Impl>::ModuleHolder; \
  }
#define TENON_MODULE(Name) TENON_MODULE_OF(Name, Name##Impl)

/// Defines Name1d, Name2d and Name3d, with their options, from templates on the rank.
#define TENON_MODULE_OF_RANK(Name, rank)            \
  using Name##rank##dOptions = Name##Options<rank>; \
  using Name##rank##dImpl = Name##Impl<rank>;       \
  TENON_MODULE(Name##rank##d)
#define TENON_MODULE_OF_EACH_RANK(Name) \
  TENON_MODULE_OF_RANK(Name, 1);        \
  TENON_MODULE_OF_RANK(Name, 2);        \
  TENON_MODULE_OF_RANK(Name, 3)

/// Defines a Layer whose forward() has these parameters, and returns the expression that follows.
#define TENON_LAYER(Name, Options, parameters, ...)   \
  struct Name##Impl : Layer<Name##Impl, Options> {    \
    using Layer::Layer;                               \
    Tensor forward parameters { return __VA_ARGS__; } \
  };                                                  \
  TENON_MODULE(Name)
// NOLINTEND(bugprone-macro-parentheses)
