// libtorch's macros for checks, and for dispatching on a dtype.
#pragma once

#include <tenon/tensor.h>

#include <complex>
#include <cstdio>
#include <sstream>

namespace tenon::compatibility {

/// Joins what operator<< prints of its arguments.
template <class... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream text;
  (void)(text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail_check(const char* condition, const Parts&... parts) {
  throw Error(sizeof...(Parts) > 0 ? str(parts...) : str("expected ", condition, " to be true"));
}

template <ScalarType kDtype>
struct TypeOf;
// clang-format off
template <> struct TypeOf<kBool> { using Type = bool; };
template <> struct TypeOf<kByte> { using Type = uint8_t; };
template <> struct TypeOf<kChar> { using Type = int8_t; };
template <> struct TypeOf<kShort> { using Type = int16_t; };
template <> struct TypeOf<kInt> { using Type = int32_t; };
template <> struct TypeOf<kLong> { using Type = int64_t; };
template <> struct TypeOf<kHalf> { using Type = Half; };
template <> struct TypeOf<kBFloat16> { using Type = BFloat16; };
template <> struct TypeOf<kFloat> { using Type = float; };
template <> struct TypeOf<kDouble> { using Type = double; };
template <> struct TypeOf<kComplexFloat> { using Type = std::complex<float>; };
template <> struct TypeOf<kComplexDouble> { using Type = std::complex<double>; };
// clang-format on

}  // namespace tenon::compatibility

#define TORCH_CHECK(condition, ...)                                                              \
  do {                                                                                           \
    if (!(condition)) ::tenon::compatibility::fail_check(#condition __VA_OPT__(, ) __VA_ARGS__); \
  } while (false)
#define TORCH_CHECK_INDEX TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_VALUE TORCH_CHECK
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ERROR(...) TORCH_CHECK(false, __VA_ARGS__)
#define TORCH_WARN(...) \
  std::fprintf(stderr, "Warning: %s\n", ::tenon::compatibility::str(__VA_ARGS__).c_str())

/// In the lambda that follows `dtype`, `scalar_t` names that dtype's type.
#define AT_DISPATCH_CASE(dtype, ...)                                               \
  case dtype: {                                                                    \
    using scalar_t [[maybe_unused]] = ::tenon::compatibility::TypeOf<dtype>::Type; \
    return __VA_ARGS__();                                                          \
  }
#define AT_DISPATCH_SWITCH(dtype, name, ...)                                                       \
  [&] {                                                                                            \
    const ::tenon::ScalarType tenon_dtype = dtype;                                                 \
    switch (tenon_dtype) {                                                                         \
      __VA_ARGS__                                                                                  \
      default:                                                                                     \
        throw ::tenon::Error(                                                                      \
            ::tenon::compatibility::str('"', name, "\" not implemented for '", tenon_dtype, "'")); \
    }                                                                                              \
  }()

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::tenon::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(::tenon::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_COMPLEX_TYPES(...)              \
  AT_DISPATCH_CASE(::tenon::kComplexDouble, __VA_ARGS__) \
  AT_DISPATCH_CASE(::tenon::kComplexFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)     \
  AT_DISPATCH_CASE(::tenon::kByte, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::tenon::kChar, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::tenon::kShort, __VA_ARGS__) \
  AT_DISPATCH_CASE(::tenon::kInt, __VA_ARGS__) AT_DISPATCH_CASE(::tenon::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES(...) \
  AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX(...) \
  AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)

// These take a group of cases, and up to three further dtypes.
#define TENON_DISPATCH_0(group, dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_##group(__VA_ARGS__))
#define TENON_DISPATCH_1(group, a, dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name,                    \
                     AT_DISPATCH_CASE_##group(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define TENON_DISPATCH_2(group, a, b, dtype, name, ...)                                     \
  AT_DISPATCH_SWITCH(dtype, name,                                                           \
                     AT_DISPATCH_CASE_##group(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__))
#define TENON_DISPATCH_3(group, a, b, c, dtype, name, ...)                                  \
  AT_DISPATCH_SWITCH(dtype, name,                                                           \
                     AT_DISPATCH_CASE_##group(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES(...) TENON_DISPATCH_0(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(...) TENON_DISPATCH_1(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) TENON_DISPATCH_2(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(...) TENON_DISPATCH_3(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(...) TENON_DISPATCH_0(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) TENON_DISPATCH_1(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_COMPLEX_TYPES(...) TENON_DISPATCH_0(COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(...) TENON_DISPATCH_0(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) TENON_DISPATCH_1(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) TENON_DISPATCH_2(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(...) TENON_DISPATCH_3(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES(...) \
  TENON_DISPATCH_0(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1(...) \
  TENON_DISPATCH_1(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2(...) \
  TENON_DISPATCH_2(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX(...) TENON_DISPATCH_0(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND(...) \
  TENON_DISPATCH_1(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2(...) \
  TENON_DISPATCH_2(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3(...) \
  TENON_DISPATCH_3(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) \
  TENON_DISPATCH_1(FLOATING_TYPES, ::tenon::kHalf, __VA_ARGS__)
