// What the operators that read at indices share with those that write there.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// Whether an index tensor selects by truth, as bool and uint8 do, and not by position.
inline bool is_mask(const Tensor& index) {
  return index.scalar_type() == kBool || index.scalar_type() == kByte;
}

/// Throws unless `index` has the rank of `tensor` and, but along `dim`, is no larger.
void check_index_shape(const Tensor& index, const char* name, const Tensor& tensor,
                       std::optional<int64_t> dim);

/// Checks a 0-d or 1-d index into a dimension of `self`, and returns that counted from the front.
int64_t check_index_list(const Tensor& self, int64_t dim, const Tensor& index);

/// Such an index, viewed so that it broadcasts over the other dimensions.
Tensor laid_along(const Tensor& index, int64_t dim, int64_t rank);

}  // namespace tenon::native
