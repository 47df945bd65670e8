// What every header needs for linking: the mark on exported names, and the library's string ABI.
#pragma once

#include <cstddef>

#if defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#error \
    "Tenon is built with libstdc++'s C++11 string ABI: compile without -D_GLIBCXX_USE_CXX11_ABI=0"
#endif

#define TENON_API __attribute__((visibility("default")))
