// Whether tensors share memory, and whether one may be written.
#pragma once

#include <tenon/tensor.h>

namespace tenon {

enum class Overlap {
  kNone,
  kSame,      ///< Each element has the same address in both.
  kPartial,   ///< Both are dense and their ranges meet, so they share some elements.
  kPossible,  ///< Their ranges meet, but their elements may interleave without touching.
};

namespace detail {

TENON_API Overlap overlap_between(const Tensor& left, const Tensor& right);

/// Throws if `tensor` is read-only, or is expanded so that one address would be written many times.
TENON_API void check_writable(const Tensor& tensor, const char* name);

}  // namespace detail

using detail::check_writable;
using detail::overlap_between;

void check_not_read_only(const Tensor& tensor, const char* name);

}  // namespace tenon
