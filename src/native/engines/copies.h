// Many copies at once, such as those of the pieces of a `cat`.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// The two tensors have the same sizes and are not empty.
struct Copy {
  Tensor target, source;
};

void copy_all_cuda(ArrayRef<Copy> copies);

/// Runs copies whose targets are on one device, and overlap neither each other nor any source.
inline void copy_all(ArrayRef<Copy> copies) {
  if (copies.size() > 1 && copies[0].target.is_cuda() && !copies[0].target.is_complex())
    return copy_all_cuda(copies);
  for (const Copy& copy : copies) copy.target.copy_(copy.source);
}

}  // namespace tenon::native
