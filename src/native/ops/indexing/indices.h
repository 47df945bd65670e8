// What the operators that read at indices share with those that write there.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// Whether an index tensor selects by truth, as bool and uint8 do, and not by position.
inline bool is_mask(const Tensor& index) {
  return index.scalar_type() == kBool || index.scalar_type() == kByte;
}

/// Throws unless `index` has the rank of `tensor`, and is no larger in any dimension except `dim`.
void check_index_shape(const Tensor& index, const char* name, const Tensor& tensor,
                       std::optional<int64_t> dim);

/// Checks a 0-d or 1-d index into dimension `dim` of `self`, and returns the wrapped `dim`.
int64_t check_index_list(const Tensor& self, int64_t dim, const Tensor& index);

/// Views a 0-d or 1-d index so that it runs along `dim`, and broadcasts over the other dimensions.
Tensor laid_along(const Tensor& index, int64_t dim, int64_t rank);

}  // namespace tenon::native
