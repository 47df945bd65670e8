#include "native/dispatch/boxing.h"

#include <tenon/tensor_operators.h>

#include "native/dispatch/entry.h"

namespace tenon::native {

Arguments::Arguments(ArrayRef<Parameter> parameters, const std::vector<Value>& args,
                     const Keywords& kwargs)
    : parameters_(parameters), values_(parameters.size(), nullptr) {
  const auto positional = static_cast<size_t>(std::count_if(
      parameters.begin(), parameters.end(), [](const Parameter& p) { return !p.keyword_only; }));
  TENON_CHECK(args.size() <= positional, "expected at most {} positional arguments, got {}",
              positional, args.size());
  for (size_t i = 0; i < args.size(); ++i) values_[i] = &args[i];
  for (const auto& [name, value] : kwargs) {
    size_t i = 0;
    while (i < parameters.size() && name != parameters[i].name) ++i;
    TENON_CHECK(i < parameters.size(), "there is no argument named {}", name);
    TENON_CHECK(values_[i] == nullptr, "the argument {} was given twice", name);
    values_[i] = &value;
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (values_[i] != nullptr) continue;
    TENON_CHECK(parameters[i].make_default != nullptr, "the argument {} is missing",
                parameters[i].name);
    values_[i] = &defaults_.emplace_back(parameters[i].make_default());
  }
}

Arguments::Arguments(ArrayRef<Parameter> parameters, const std::vector<Value>& values)
    : parameters_(parameters) {
  TENON_ASSERT(values.size() == parameters.size());
  values_.reserve(values.size());
  for (const Value& value : values) values_.push_back(&value);
}

ArrayRef<Value> Arguments::items_of(const Value& value) {
  const auto* list = value.get_if<Value::List>();
  return list != nullptr ? ArrayRef<Value>(*list) : ArrayRef<Value>(value);
}

template <class T>
const T& Arguments::expect(const Value& value, size_t position, const char* wanted) const {
  const T* held = value.get_if<T>();
  TENON_CHECK(held != nullptr, "expected {} for {}, got {}", wanted, parameters_[position].name,
              value.kind());
  return *held;
}

Tensor Arguments::read(const Value& value, size_t position, Type<Tensor>) {
  if (const auto* number = value.get_if<Scalar>()) return wrapped_scalar_tensor(*number);
  if (value.isNone()) return {};  // The operator says whether it takes an undefined one.
  return expect<Tensor>(value, position, "a tensor");
}

Scalar Arguments::read(const Value& value, size_t position, Type<Scalar>) {
  return expect<Scalar>(value, position, "a number");
}

int64_t Arguments::read(const Value& value, size_t position, Type<int64_t>) {
  const auto& number = expect<Scalar>(value, position, "an integer");
  TENON_CHECK(number.isIntegral(/*include_bool=*/true), "expected an integer for {}, got {}",
              parameters_[position].name, number);
  return number.toLong();
}

double Arguments::read(const Value& value, size_t position, Type<double>) {
  return expect<Scalar>(value, position, "a number").toDouble();
}

bool Arguments::read(const Value& value, size_t position, Type<bool>) {
  return expect<Scalar>(value, position, "a bool").toBool();
}

std::string_view Arguments::read(const Value& value, size_t position, Type<std::string_view>) {
  return expect<std::string>(value, position, "a string");
}

ScalarType Arguments::read(const Value& value, size_t position, Type<ScalarType>) {
  return expect<ScalarType>(value, position, "a dtype");
}

Device Arguments::read(const Value& value, size_t position, Type<Device>) {
  if (const auto* name = value.get_if<std::string>()) return *name;
  return expect<Device>(value, position, "a device");
}

Layout Arguments::read(const Value& value, size_t position, Type<Layout>) {
  return expect<Layout>(value, position, "a layout");
}

MemoryFormat Arguments::read(const Value& value, size_t position, Type<MemoryFormat>) {
  return expect<MemoryFormat>(value, position, "a memory format");
}

Generator Arguments::read(const Value& value, size_t position, Type<Generator>) {
  return expect<Generator>(value, position, "a generator");
}

TensorOptions Arguments::read(const Value&, size_t position, Type<TensorOptions>) {
  return TensorOptions()
      .dtype(get<std::optional<ScalarType>>(position))
      .layout(get<std::optional<Layout>>(position + 1))
      .device(get<std::optional<Device>>(position + 2))
      .pinned_memory(get<std::optional<bool>>(position + 3));
}

}  // namespace tenon::native
