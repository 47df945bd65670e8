// Every public C++ header includes this one. It checks the compiler's language standard and string
// ABI, and defines the macro that marks exported names.
#pragma once

#if __cplusplus <= 201703L
#error "Tenon needs C++20: compile with -std=c++20 or later"
#endif

#include <cstddef>

#if defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#error \
    "Tenon is built with libstdc++'s C++11 string ABI: compile without -D_GLIBCXX_USE_CXX11_ABI=0"
#endif

#define TENON_API __attribute__((visibility("default")))
