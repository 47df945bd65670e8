// Throwing errors whose messages fmt formats.
#pragma once

#include <fmt/core.h>
#include <tenon/device.h>
#include <tenon/error.h>
#include <tenon/scalar.h>

#include "core/os/compiler.h"
#include "core/small_vector.h"

/// Throws an Error for bad input. The message should say what was expected, of which argument, and
/// what came.
#define TENON_CHECK(condition, ...) \
  do {                              \
    if (!(condition)) [[unlikely]]  \
      ::tenon::fail(__VA_ARGS__);   \
  } while (false)

/// Throws an InternalError. It is for conditions that only a bug of Tenon's can make false.
#define TENON_ASSERT(condition)                                                         \
  do {                                                                                  \
    if (!(condition)) [[unlikely]]                                                      \
      ::tenon::fail_internally("{} is false at {}:{}", #condition, __FILE__, __LINE__); \
  } while (false)

namespace tenon {

namespace detail {

/// These return a value as it appears in messages, such as "[2, 3]" or "float32".
TENON_API std::string shown(IntArrayRef values);
TENON_API std::string shown(ScalarType type);
TENON_API std::string shown(const Scalar& value);

/// Reports a bug of Tenon's. Code that falls back after an Error must let this one pass.
class TENON_API InternalError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] TENON_API void throw_formatted(fmt::string_view format, fmt::format_args arguments);
[[noreturn]] TENON_API void throw_internal(fmt::string_view format, fmt::format_args arguments);

}  // namespace detail

using detail::shown;
inline std::string shown(const Shape& values) { return shown(IntArrayRef(values)); }
inline std::string shown(TypeMeta type) { return shown(type.toScalarType()); }
inline std::string shown(Device device) { return device.str(); }
template <class T>
requires(std::is_arithmetic_v<T> || std::is_convertible_v<const T&, std::string_view>)  //
    auto shown(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return std::string_view(value);
  }
}

/// A format string, which the compiler checks against what shown() makes of the values.
template <class... Values>
using MessageFormat = fmt::format_string<decltype(shown(std::declval<const Values&>()))...>;

namespace detail {

// fmt refers to its arguments, so the results of shown() need names for the length of the call.
template <class... Texts>
[[noreturn]] TENON_ALWAYS_INLINE void throw_formatted_from(fmt::string_view format,
                                                           const Texts&... texts) {
  throw_formatted(format, fmt::make_format_args(texts...));
}
template <class... Texts>
[[noreturn]] TENON_ALWAYS_INLINE void throw_internal_from(fmt::string_view format,
                                                          const Texts&... texts) {
  throw_internal(format, fmt::make_format_args(texts...));
}

}  // namespace detail

/// Throws an Error whose message is `format`, filled with each value as shown() gives it.
template <class... Values>
[[noreturn]] TENON_COLD void fail(MessageFormat<Values...> format, const Values&... values) {
  detail::throw_formatted_from(format, shown(values)...);
}

/// Does what fail() does, but throws an InternalError.
template <class... Values>
[[noreturn]] TENON_COLD void fail_internally(MessageFormat<Values...> format,
                                             const Values&... values) {
  detail::throw_internal_from(format, shown(values)...);
}

enum class OptionalBackend { kCuda, kCudnn, kCusparseLt, kCufft, kCusolver, kMpi, kNccl };

/// Throws the error that says how to build a back end. The stubs of an absent back end call it.
[[noreturn]] void throw_not_built(OptionalBackend backend);

/// Throws, or warns, if the user asked for determinism. `reason` says what is not deterministic.
void note_nondeterministic(std::string_view reason);

}  // namespace tenon
