// Between Values and C++ arguments, for the generated operator table.
#pragma once

#include <tenon/call.h>

#include <any>
#include <list>

#include "native/operator_table.h"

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
    return read(*values_[position], position, Tag<T>());
  }

 private:
  template <class T>
  struct Tag {};

  Tensor read(const Value& value, size_t position, Tag<Tensor>);
  Scalar read(const Value& value, size_t position, Tag<Scalar>);
  int64_t read(const Value& value, size_t position, Tag<int64_t>);
  double read(const Value& value, size_t position, Tag<double>);
  bool read(const Value& value, size_t position, Tag<bool>);
  std::string_view read(const Value& value, size_t position, Tag<std::string_view>);
  ScalarType read(const Value& value, size_t position, Tag<ScalarType>);
  Device read(const Value& value, size_t position, Tag<Device>);
  Layout read(const Value& value, size_t position, Tag<Layout>);
  MemoryFormat read(const Value& value, size_t position, Tag<MemoryFormat>);
  Generator read(const Value& value, size_t position, Tag<Generator>);
  TensorOptions read(const Value& value, size_t position, Tag<TensorOptions>);
  template <class T>
  std::optional<T> read(const Value& value, size_t position, Tag<std::optional<T>>) {
    if (value.isNone()) return std::nullopt;
    return read(value, position, Tag<T>());
  }
  template <class T>
  OptionalArrayRef<T> read(const Value& value, size_t position, Tag<OptionalArrayRef<T>>) {
    return read(value, position, Tag<std::optional<ArrayRef<T>>>());
  }
  template <class T>
  ArrayRef<T> read(const Value& value, size_t position, Tag<ArrayRef<T>>) {
    std::vector<T> items;
    for (const Value& item : items_of(value)) items.push_back(read(item, position, Tag<T>()));
    return *std::any_cast<std::vector<T>>(&kept_.emplace_back(std::move(items)));
  }
  template <size_t kSize>
  std::array<bool, kSize> read(const Value& value, size_t position, Tag<std::array<bool, kSize>>) {
    const ArrayRef<Value> items = items_of(value);
    TENON_CHECK(items.size() == kSize, "expected {} bools for {}, got {}", kSize,
                parameters_[position].name, items.size());
    std::array<bool, kSize> flags{};
    for (size_t i = 0; i < kSize; ++i) flags[i] = read(items[i], position, Tag<bool>());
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
