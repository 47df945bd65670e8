// Calling operators by name, for interpreters and language bindings.
#pragma once

#include <tenon/tensor.h>

#include <string>
#include <utility>
#include <variant>

namespace tenon {

/// Holds an argument or a result of any schema type. A default-constructed Value is None.
class TENON_API Value {
 public:
  using List = std::vector<Value>;

  Value();
  Value(std::nullopt_t);
  /// An undefined tensor is None.
  Value(Tensor tensor);
  Value(const Scalar& number);
  template <class T>
  requires std::is_arithmetic_v<T> Value(T number) : Value(Scalar(number)) {}
  Value(std::string text);
  Value(const char* text);
  Value(ScalarType dtype);
  Value(Device device);
  Value(DeviceType device);
  Value(MemoryFormat format);
  Value(Layout layout);
  Value(const Generator& generator);
  Value(List list);
  Value(const std::vector<int64_t>& list);
  Value(const std::vector<Tensor>& list);

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  bool isNone() const { return held_.index() == 0; }
  /// Returns the value if it is a T, and otherwise null. Every number is held as a Scalar.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&held_);
  }
  /// These throw if the value is of another kind.
  const Tensor& toTensor() const;
  const Scalar& toScalar() const;
  const List& toList() const;
  /// Returns the kind of value for use in a message, such as "a tensor" or "a list".
  const char* kind() const;

 private:
  std::variant<std::monostate, Tensor, Scalar, std::string, ScalarType, Device, MemoryFormat,
               Layout, Generator, List>
      held_;
};

using Keywords = std::vector<std::pair<std::string, Value>>;

/// Calls an overload by the name in its schema ("add.Tensor", "relu" or "relu.default"), and
/// returns one value for each of its results. A number may stand for a tensor, and for an `int[N]`.
/// Throws if there is no such overload or the arguments do not fit it.
TENON_API std::vector<Value> call(std::string_view name, const std::vector<Value>& args,
                                  const Keywords& kwargs = {});

/// Describes one overload. The strings stay valid for the rest of the process.
struct OperatorInfo {
  std::string_view name;
  std::string_view schema;
  std::string_view doc;
};

/// Returns every overload, including those of loaded plug-ins, sorted by name.
TENON_API std::vector<OperatorInfo> operators();

/// Loads a plug-in that tenon_add_operators() built, for the rest of the process. Its operators are
/// then named "namespace::name". Throws, and adds no operator, if one of the names is taken or if
/// the plug-in was built for an incompatible Tenon.
TENON_API void load_library(const std::string& path);

}  // namespace tenon
