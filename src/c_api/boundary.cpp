#include "c_api/boundary.h"

#include <cstring>
#include <memory>

namespace tenon::c_api {
namespace {

constexpr int kDeepestList = 8;  // This also ends a list that holds itself.

thread_local std::string last_message;
thread_local const char* last_error = "";

tenon_status report(tenon_status status, const char* message) noexcept {
  try {
    last_error = last_message.assign(message).c_str();
  } catch (const std::bad_alloc&) {
    last_error = "out of host memory";
  }
  return status;
}

MemoryFormat format_named(std::string_view name) {
  if (name == "contiguous_format") return MemoryFormat::Contiguous;
  if (name == "preserve_format") return MemoryFormat::Preserve;
  if (name == "channels_last") return MemoryFormat::ChannelsLast;
  TENON_CHECK(name == "channels_last_3d", R"(there is no memory format named "{}")", name);
  return MemoryFormat::ChannelsLast3d;
}

Value from_c(const tenon_value& value, int depth) {
  switch (value.kind) {
    case TENON_NONE: return {};
    case TENON_TENSOR: return given(value.as.tensor, "a tensor")->tensor;
    case TENON_BOOL: return value.as.integer != 0;
    case TENON_INTEGER: return value.as.integer;
    case TENON_UNSIGNED: return static_cast<uint64_t>(value.as.integer);
    case TENON_REAL: return value.as.real;
    case TENON_COMPLEX: return Scalar(Complex(value.as.parts[0], value.as.parts[1]));
    case TENON_TEXT: return given(value.as.text, "a text");
    case TENON_DTYPE: return dtype_named(value.as.text);
    case TENON_MEMORY_FORMAT: return format_named(given(value.as.text, "a memory format"));
    case TENON_INTEGERS: return given(value.as.integers, value.count, "integers").vec();
    default: break;
  }
  TENON_CHECK(value.kind == TENON_LIST, "there is no kind of value numbered {}", value.kind);
  TENON_CHECK(depth < kDeepestList, "expected lists that nest at most {} deep", kDeepestList);
  Value::List items;
  for (const tenon_value& item : given(value.as.items, value.count, "a list's items"))
    items.push_back(from_c(item, depth + 1));
  return items;
}

tenon_value to_c(const Scalar& number) {
  tenon_value value{};
  if (number.isComplex()) {
    value.kind = TENON_COMPLEX;
    value.as.parts[0] = number.toComplexDouble().real();
    value.as.parts[1] = number.toComplexDouble().imag();
  } else if (number.isFloatingPoint()) {
    value.kind = TENON_REAL;
    value.as.real = number.toDouble();
  } else if (number.isUnsigned()) {
    value.kind = TENON_UNSIGNED;
    value.as.integer = static_cast<int64_t>(number.toUInt64());
  } else {
    value.kind = number.isBoolean() ? TENON_BOOL : TENON_INTEGER;
    value.as.integer = number.toLong();
  }
  return value;
}

}  // namespace

tenon_status guarded(FunctionRef<void()> work) noexcept try {
  work();
  return TENON_OK;
} catch (const OutOfMemoryError& error) {
  return report(TENON_OUT_OF_MEMORY, error.what());
} catch (const std::bad_alloc&) {
  return report(TENON_OUT_OF_MEMORY, "out of host memory");
} catch (const std::exception& error) {
  return report(TENON_ERROR, error.what());
} catch (...) {
  return report(TENON_ERROR, "a plug-in threw something that is not a std::exception");
}

ScalarType dtype_named(const char* name) {
  const std::string_view wanted = given(name, "the name of a dtype");
  for (const ScalarType dtype : scalar_types()) {
    if (wanted == dtype_name(dtype)) return dtype;
  }
  fail(R"(there is no dtype named "{}")", wanted);
}

Value from_c(const tenon_value& value) { return from_c(value, 0); }

tenon_value to_c(const Value& value) {
  if (const auto* number = value.get_if<Scalar>()) return to_c(*number);
  tenon_value result{};
  if (const auto* tensor = value.get_if<Tensor>()) {
    result.kind = TENON_TENSOR;
    result.as.tensor = new tenon_tensor{*tensor};
  } else if (const auto* dtype = value.get_if<ScalarType>()) {
    result.kind = TENON_DTYPE;
    result.as.text = dtype_name(*dtype);
  } else if (!value.isNone()) {
    return to_c(value.toList());
  }
  return result;
}

tenon_value to_c(const Value::List& items, ArrayRef<std::string> names) {
  auto* converted = new tenon_value[items.size()]{};
  tenon_value list{TENON_LIST, nullptr, items.size(), {.items = converted}};
  std::unique_ptr<tenon_value, void (*)(tenon_value*)> unfinished(&list, tenon_value_free);
  for (size_t i = 0; i < items.size(); ++i) {
    converted[i] = to_c(items[i]);
    if (names.empty()) continue;
    char* name = new char[names[i].size() + 1];
    std::memcpy(name, names[i].c_str(), names[i].size() + 1);
    converted[i].name = name;
  }
  return *unfinished.release();
}

}  // namespace tenon::c_api

const char* tenon_last_error() { return tenon::c_api::last_error; }

void tenon_value_free(tenon_value* result) {
  if (result == nullptr) return;
  if (result->kind == TENON_TENSOR) tenon_tensor_free(result->as.tensor);
  if (result->kind == TENON_LIST) {
    for (size_t i = 0; i < result->count; ++i) {
      delete[] result->as.items[i].name;
      tenon_value_free(const_cast<tenon_value*>(result->as.items + i));
    }
    delete[] result->as.items;
  }
  *result = {};
}
