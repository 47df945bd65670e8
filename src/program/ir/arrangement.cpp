#include "program/ir/arrangement.h"

namespace tenon::program {

Arrangement Arrangement::of(const Tensor& tensor) {
  Arrangement own;
  for (int64_t dim = tensor.dim() - 1; dim >= 0; --dim)
    own.append(tensor.size(dim), tensor.stride(dim));
  return own;
}

void Arrangement::append(int64_t size, int64_t stride) {
  if (size == 1) return;
  if (!sizes.empty() && sizes.back() * strides.back() == stride) {
    sizes.back() *= size;
  } else {
    sizes.push_back(size);
    strides.push_back(stride);
  }
}

// A row-major position is a number whose digits count along the factors. The view must never make
// one digit carry into the next.
std::optional<Arrangement> Arrangement::seen_through(const Tensor& view) const {
  Arrangement seen{{}, {}, offset};
  Shape highest;  // Digits.
  int64_t start = view.storage_offset();
  for (size_t i = 0; i < sizes.size(); start /= sizes[i++]) {
    highest.push_back(start % sizes[i]);
    seen.offset += highest[i] * strides[i];
  }
  for (int64_t dim = view.dim() - 1; dim >= 0; --dim) {
    int64_t count = view.size(dim), step = view.stride(dim);
    for (size_t i = 0; count > 1; ++i) {
      if (i == sizes.size() || step == 0) return std::nullopt;
      if (step % sizes[i] == 0) {
        step /= sizes[i];
        continue;
      }
      const bool fits = (count - 1) * step < sizes[i];
      const int64_t taken = fits ? count : sizes[i] / step;
      if (!fits && (sizes[i] % step != 0 || count % taken != 0)) return std::nullopt;
      highest[i] += (taken - 1) * step;
      if (highest[i] >= sizes[i]) return std::nullopt;
      seen.append(taken, step * strides[i]);
      count /= taken;
      step = 1;
    }
  }
  return seen;
}

Tensor Arrangement::over(const Tensor& base) const {
  Shape outer_first = sizes, steps = strides;
  std::ranges::reverse(outer_first);
  std::ranges::reverse(steps);
  return base.as_strided(outer_first, steps, base.storage_offset() + offset);
}

}  // namespace tenon::program
