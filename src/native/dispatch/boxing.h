// Between Values and C++ arguments, for the generated operator table.
#pragma once

#include <tenon/call.h>

#include <any>
#include <list>

#include "native/dispatch/operator_table.h"

namespace tenon::native {

/// The values of one call in the schema's order, and whatever their conversions need kept alive.
class Arguments {
 public:
  Arguments(ArrayRef<Parameter> parameters, const std::vector<Value>& args, const Keywords& kwargs);
  /// With one value for each parameter.
  Arguments(ArrayRef<Parameter> parameters, const std::vector<Value>& values);

  /// Throws, naming the argument, if the value is of another kind. A TensorOptions takes four.
  template <class T>
  T get(size_t position) {
    return read(*values_[position], position, Type<T>());
  }

 private:
  template <class T>
  struct Type {};

  Tensor read(const Value& value, size_t position, Type<Tensor>);
  Scalar read(const Value& value, size_t position, Type<Scalar>);
  int64_t read(const Value& value, size_t position, Type<int64_t>);
  double read(const Value& value, size_t position, Type<double>);
  bool read(const Value& value, size_t position, Type<bool>);
  std::string_view read(const Value& value, size_t position, Type<std::string_view>);
  ScalarType read(const Value& value, size_t position, Type<ScalarType>);
  Device read(const Value& value, size_t position, Type<Device>);
  Layout read(const Value& value, size_t position, Type<Layout>);
  MemoryFormat read(const Value& value, size_t position, Type<MemoryFormat>);
  Generator read(const Value& value, size_t position, Type<Generator>);
  TensorOptions read(const Value& value, size_t position, Type<TensorOptions>);
  template <class T>
  std::optional<T> read(const Value& value, size_t position, Type<std::optional<T>>) {
    if (value.isNone()) return std::nullopt;
    return read(value, position, Type<T>());
  }
  template <class T>
  OptionalArrayRef<T> read(const Value& value, size_t position, Type<OptionalArrayRef<T>>) {
    return read(value, position, Type<std::optional<ArrayRef<T>>>());
  }
  template <class T>
  ArrayRef<T> read(const Value& value, size_t position, Type<ArrayRef<T>>) {
    std::vector<T> items;
    for (const Value& item : items_of(value)) items.push_back(read(item, position, Type<T>()));
    return *std::any_cast<std::vector<T>>(&kept_.emplace_back(std::move(items)));
  }
  template <size_t kSize>
  std::array<bool, kSize> read(const Value& value, size_t position, Type<std::array<bool, kSize>>) {
    const ArrayRef<Value> items = items_of(value);
    TENON_CHECK(items.size() == kSize, "expected {} bools for {}, got {}", kSize,
                parameters_[position].name, items.size());
    std::array<bool, kSize> flags{};
    for (size_t i = 0; i < kSize; ++i) flags[i] = read(items[i], position, Type<bool>());
    return flags;
  }

  /// A list's items; anything else is a list of itself.
  static ArrayRef<Value> items_of(const Value& value);
  template <class T>
  const T& expect(const Value& value, size_t position, const char* wanted) const;

  ArrayRef<Parameter> parameters_;
  std::vector<const Value*> values_;
  std::list<Value> defaults_;
  std::list<std::any> kept_;
};

template <class T>
std::vector<Value> box(const T& result) {
  return {Value(result)};
}

template <class... Results>
std::vector<Value> box(const std::tuple<Results...>& results) {
  return std::apply([](const auto&... each) { return std::vector<Value>{Value(each)...}; },
                    results);
}

}  // namespace tenon::native
