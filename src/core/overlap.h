// Whether tensors share memory.
#pragma once

#include <tenon/tensor.h>

namespace tenon {

enum class Overlap {
  kNone,
  kSame,      ///< Element for element.
  kPartial,   ///< Certain: both are dense, and their ranges meet.
  kPossible,  ///< Their ranges meet, but they may interleave.
};

Overlap overlap_between(const Tensor& left, const Tensor& right);

/// Throws if `tensor` is expanded, so that writing it would write one address many times.
void check_writable(const Tensor& tensor, const char* name);

}  // namespace tenon
