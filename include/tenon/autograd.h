// Computing gradients, and functions with gradients of your own. tenon.h leaves this header out, to
// stay quick to compile.
#pragma once

#include <tenon/call.h>
#include <tenon/grad_mode.h>

#include <functional>
#include <typeinfo>
#include <unordered_map>

namespace tenon {

/// Is a Value with the accessors of libtorch's IValue. Each throws if the value is of another kind.
class TENON_API IValue : public Value {
 public:
  using Value::Value;
  IValue(IntArrayRef list) : Value(list.vec()) {}

  bool isTensor() const { return get_if<Tensor>() != nullptr; }
  double toDouble() const { return toScalar().toDouble(); }
  int64_t toInt() const { return toScalar().toLong(); }
  bool toBool() const { return toScalar().toBool(); }
  const std::string& toStringRef() const;
  ScalarType toScalarType() const;
  std::vector<int64_t> toIntVector() const;
  std::vector<Tensor> toTensorVector() const;
};

namespace autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = std::vector<Tensor>;
using tenon::AutoGradMode;
using tenon::GradMode;

/// Adds the gradients of `tensors` to the grad() of each leaf that they depend on, or only to that
/// of `inputs`. A tensor of one element needs no entry in `grad_tensors`. The graph's saved tensors
/// are freed unless `retain_graph` is set, whose default is `create_graph`. With `create_graph`,
/// the gradients can be differentiated too. The work runs on this thread and its current streams.
TENON_API void backward(const variable_list& tensors, const variable_list& grad_tensors = {},
                        std::optional<bool> retain_graph = nullopt, bool create_graph = false,
                        const variable_list& inputs = {});

/// Returns the gradients of `inputs`, and changes no grad(). An input that the outputs do not
/// depend on is an error, or with `allow_unused` gets an undefined tensor.
TENON_API variable_list grad(const variable_list& outputs, const variable_list& inputs,
                             const variable_list& grad_outputs = {},
                             std::optional<bool> retain_graph = nullopt, bool create_graph = false,
                             bool allow_unused = false);

/// Calls `hook` whenever a backward pass has added to the leaf's grad(). Returns a number for
/// Tensor::remove_hook().
TENON_API unsigned register_post_accumulate_grad_hook(const Tensor& leaf,
                                                      std::function<void()> hook);

/// Calls `callback` at the end of the backward pass that this thread is in. It is for hooks.
TENON_API void queue_callback(std::function<void()> callback);

class FunctionNode;

/// Carries what a Function's forward() leaves for its backward().
class TENON_API AutogradContext {
 public:
  AutogradContext(const AutogradContext&) = delete;
  AutogradContext& operator=(const AutogradContext&) = delete;

  /// Saves tensors, which may be undefined. Writing one before the backward pass is an error.
  void save_for_backward(variable_list tensors);
  variable_list get_saved_variables() const;
  /// Names the inputs that forward() has written. It must return them too.
  void mark_dirty(const variable_list& inputs);
  void mark_non_differentiable(const variable_list& outputs);
  /// With false, the gradient of an unused output is undefined instead of zeros.
  void set_materialize_grads(bool materialize);
  /// The index counts only the arguments that are tensors.
  bool needs_input_grad(size_t index) const;

  std::unordered_map<std::string, IValue> saved_data;

 private:
  friend FunctionNode;
  explicit AutogradContext(FunctionNode& node) : node_(node) {}

  FunctionNode& node_;
};

namespace detail {

/// Holds one call of a Function.
struct FunctionCall {
  void add(const Tensor& tensor) { arguments.emplace_back(tensor); }
  void add(const std::optional<Tensor>& tensor) { add(tensor.value_or(Tensor())); }
  void add(TensorList list) { arguments.insert(arguments.end(), list.begin(), list.end()); }
  void add(const variable_list& list) { add(TensorList(list)); }
  template <class Other>
  void add(const Other&) {
    arguments.emplace_back();
  }

  /// Runs `forward`, and returns its results with their history.
  TENON_API variable_list run(const std::function<variable_list(AutogradContext*)>& forward) const;

  const std::type_info& type;
  variable_list (*backward)(AutogradContext*, variable_list);
  std::vector<std::optional<Tensor>> arguments = {};  ///< One that is no tensor is empty.
};

}  // namespace detail

/// Derive T from Function<T> to give a computation a gradient of your own, and call T::apply().
///
///   static Tensor forward(AutogradContext* context, Tensor x, double scale);
///   static variable_list backward(AutogradContext* context, variable_list grad_outputs);
///
/// forward() may also return a variable_list. backward() returns a gradient for each argument,
/// which is undefined for one that has none.
template <class T>
struct Function {
  template <class... Arguments>
  static auto apply(Arguments&&... arguments) {
    using Result =
        std::decay_t<decltype(T::forward(nullptr, std::forward<Arguments>(arguments)...))>;
    // NOLINTNEXTLINE(performance-unnecessary-value-param): T::backward may take them by value.
    detail::FunctionCall call{typeid(T), [](AutogradContext* context, variable_list grads) {
                                return variable_list(T::backward(context, std::move(grads)));
                              }};
    (call.add(std::as_const(arguments)), ...);
    variable_list results = call.run([&](AutogradContext* context) {
      return variable_list{T::forward(context, std::forward<Arguments>(arguments)...)};
    });
    if constexpr (std::is_same_v<Result, Tensor>) {
      return results[0];
    } else {
      return results;
    }
  }
};

}  // namespace autograd
}  // namespace tenon
