// Values, and calling operators by name.
#include "native/dispatch/boxing.h"
#include "native/dispatch/entry.h"

namespace tenon {
namespace {

template <class T>
const T& held_as(const Value& value, const char* wanted) {
  TENON_CHECK(value.get_if<T>() != nullptr, "expected {}, got {}", wanted, value.kind());
  return *value.get_if<T>();
}

std::string_view without_overload(std::string_view name) { return name.substr(0, name.find('.')); }

[[noreturn]] void throw_unknown(std::string_view name) {
  if (name.ends_with(".default")) name = without_overload(name);
  std::string siblings;
  for (const OperatorInfo& other : operators()) {
    if (without_overload(other.name) != without_overload(name)) continue;
    siblings += fmt::format("{}{}", siblings.empty() ? "; there are " : ", ", other.name);
  }
  fail("call: there is no operator named \"{}\"{}", name, siblings);
}

}  // namespace

Value::Value() = default;
Value::Value(std::nullopt_t) {}
Value::Value(Tensor tensor) {
  if (tensor.defined()) held_.emplace<Tensor>(std::move(tensor));
}
Value::Value(const Scalar& number) : held_(std::in_place_type<Scalar>, number) {}
Value::Value(std::string text) : held_(std::in_place_type<std::string>, std::move(text)) {}
Value::Value(const char* text) : Value(std::string(text)) {}
Value::Value(ScalarType dtype) : held_(dtype) {}
Value::Value(Device device) : held_(device) {}
Value::Value(DeviceType device) : held_(Device(device)) {}
Value::Value(MemoryFormat format) : held_(format) {}
Value::Value(Layout layout) : held_(layout) {}
Value::Value(const Generator& generator) : held_(generator) {}
Value::Value(List list) : held_(std::in_place_type<List>, std::move(list)) {}
Value::Value(const std::vector<int64_t>& list) : Value(List(list.begin(), list.end())) {}
Value::Value(const std::vector<Tensor>& list) : Value(List(list.begin(), list.end())) {}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

const Tensor& Value::toTensor() const { return held_as<Tensor>(*this, "a tensor"); }
const Scalar& Value::toScalar() const { return held_as<Scalar>(*this, "a number"); }
const Value::List& Value::toList() const { return held_as<List>(*this, "a list"); }

const char* Value::kind() const {
  constexpr const char* kKinds[] = {"None",        "a tensor", "a number",        "a string",
                                    "a dtype",     "a device", "a memory format", "a layout",
                                    "a generator", "a list"};
  return kKinds[held_.index()];
}

const native::Operator& detail::operator_row(native::Op id) {
  return native::operator_table()[static_cast<size_t>(id)];
}

const native::Operator* detail::find_operator(std::string_view name) {
  if (name.ends_with(".default")) name = without_overload(name);
  // A plug-in may define an operator of another library that Tenon has too, and then it wins.
  if (name.find("::") != std::string_view::npos) {
    if (const native::Operator* row = native::find_plugin_operator(name)) return row;
  }
  const ArrayRef<native::Operator> table = native::operator_table();
  const auto* found = std::lower_bound(
      table.begin(), table.end(), name,
      [](const native::Operator& row, std::string_view wanted) { return row.info.name < wanted; });
  return found != table.end() && found->info.name == name ? found : nullptr;
}

std::vector<Value> detail::invoke(const native::Operator& row, const std::vector<Value>& values) {
  native::Arguments arguments(row.parameters, values);
  return row.unbox(row.function, arguments);
}

std::vector<Value> call(std::string_view name, const std::vector<Value>& args,
                        const Keywords& kwargs) {
  const native::Operator* row = detail::find_operator(name);
  if (row == nullptr) throw_unknown(name);
  try {
    native::Arguments arguments(row->parameters, args, kwargs);
    return row->unbox(row->function, arguments);
  } catch (Error& error) {
    error.set_operator(without_overload(name));
    throw;
  }
}

std::vector<OperatorInfo> operators() {
  std::vector<OperatorInfo> found;
  for (const native::Operator* row : native::plugin_operators()) found.push_back(row->info);
  for (const native::Operator& row : native::operator_table()) found.push_back(row.info);
  std::ranges::stable_sort(found, {}, &OperatorInfo::name);
  const auto same = [](const OperatorInfo& a, const OperatorInfo& b) { return a.name == b.name; };
  found.erase(std::unique(found.begin(), found.end(), same), found.end());
  return found;
}

}  // namespace tenon
