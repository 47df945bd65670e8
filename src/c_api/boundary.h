// What every function of the C API needs: its handles, its checks and its errors.
#pragma once

#include <tenon/c_api.h>
#include <tenon/call.h>

#include "core/check.h"
#include "core/function_ref.h"

struct tenon_tensor {
  tenon::Tensor tensor;
};

namespace tenon::c_api {

/// Runs `work`, and turns any exception into a status and the thread's last error.
tenon_status guarded(FunctionRef<void()> work) noexcept;

/// Throws if the pointer is null.
template <class T>
T* given(T* pointer, const char* name) {
  TENON_CHECK(pointer != nullptr, "expected {}, got a null pointer", name);
  return pointer;
}

/// An empty array may be null.
template <class T>
ArrayRef<T> given(const T* items, size_t count, const char* name) {
  return {count > 0 ? given(items, name) : nullptr, count};
}

/// Sets a handle to a new one that holds what `make` returns.
template <class Handle, class Make>
tenon_status create(Handle** result, Make make) noexcept {
  return guarded([&] {
    given(result, "a place for the result");
    *result = new Handle{make()};
  });
}

ScalarType dtype_named(const char* name);
Value from_c(const tenon_value& value);

/// These return values that tenon_value_free() frees. `names` is empty, or has one for each item.
tenon_value to_c(const Value& value);
tenon_value to_c(const Value::List& items, ArrayRef<std::string> names = {});

}  // namespace tenon::c_api
