// Keeping TF32 out of products whose rounding errors would grow, such as a solver's.
#pragma once

#include <utility>

namespace tenon {

/// Within this scope, a thread's float32 products ignore Context::allowTF32CuBLAS().
class ExactProducts {
 public:
  ExactProducts() : previous_(std::exchange(active_, true)) {}
  ExactProducts(const ExactProducts&) = delete;
  ExactProducts& operator=(const ExactProducts&) = delete;
  ~ExactProducts() { active_ = previous_; }

  static bool are_required() { return active_; }

 private:
  static inline constinit thread_local bool active_ = false;
  bool previous_;
};

}  // namespace tenon
