// Where a tensor's elements lie in the memory of another, also when no strides can say it.
#pragma once

#include <tenon/tensor.h>

#include "core/small_vector.h"

namespace tenon::program {

/// The elements in row-major order are those of a strided view with these sizes, which need not be
/// the tensor's own. The fastest factor is first, and no two neighbours could be one.
struct Arrangement {
  /// Returns the arrangement of a tensor in its own memory.
  static Arrangement of(const Tensor& tensor);

  /// Returns the arrangement of `view`, which views a contiguous tensor of this arrangement's
  /// elements. Returns nothing if the view cuts across the factors.
  std::optional<Arrangement> seen_through(const Tensor& view) const;

  /// Returns a view of `base`, with a dimension for each factor.
  Tensor over(const Tensor& base) const;

  bool is_plain() const { return sizes.empty() || (sizes.size() == 1 && strides[0] == 1); }

  /// Adds a slower factor.
  void append(int64_t size, int64_t stride);

  Shape sizes, strides;
  int64_t offset = 0;
};

}  // namespace tenon::program
