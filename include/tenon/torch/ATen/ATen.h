// Tenon under ATen's and c10's names. Only the target tenon::torch puts this on the include path.
#pragma once

#include <tenon/autograd.h>
#include <tenon/compatibility/macros.h>
#include <tenon/context.h>
#include <tenon/cuda.h>
#include <tenon/from_memory.h>
#include <tenon/indexing.h>
#include <tenon/nn/options.h>
#include <tenon/parallel.h>
#include <tenon/tensor_operators.h>

// Programs for libtorch count on it to include these.
#include <algorithm>
#include <cmath>
#include <complex>
#include <iostream>
#include <memory>
#include <numeric>

namespace c10 {

using namespace ::tenon;
using std::make_optional, std::nullopt_t, std::optional, std::string_view;
using tenon::compatibility::str;

template <class T>
using complex = std::complex<T>;

/// Is a range of integers, for a for loop.
template <class T>
struct integer_range {
  struct iterator {
    T operator*() const { return value; }
    iterator& operator++() { return ++value, *this; }
    bool operator==(const iterator&) const = default;

    T value;
  };

  iterator begin() const { return {first}; }
  iterator end() const { return {std::max(first, limit)}; }

  T first, limit;
};

/// These count from 0, or from `first`, to just below `end`.
template <class T>
integer_range<T> irange(T end) {
  return {0, end};
}
template <class First, class T>
integer_range<T> irange(First first, T end) {
  return {static_cast<T>(first), end};
}

}  // namespace c10

namespace at {

using namespace ::tenon;
using c10::optional, c10::str;

template <class T>
using opmath_type =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

inline constexpr int64_t divup(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace at
