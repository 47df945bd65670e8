// The vector types of GCC and Clang, for code that is compiled once for the baseline CPU.
#pragma once

namespace tenon {

template <class T>
struct BaselineVector {
  using Type [[gnu::vector_size(16)]] = T;
  static constexpr int kCount = 16 / sizeof(T);
};

}  // namespace tenon
