// The vector form of portable/distance.h for its common orders.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// Whether distances_cpu() takes these points and this order.
bool suits_distances_cpu(const Tensor& points, double order);

/// Writes the distance from each row of the matrix `a` to each row of `b` into contiguous `out`.
/// With `is_upper_triangle`, a row of `a` meets only the later rows of `b`, and the results are
/// packed.
void distances_cpu(const Tensor& a, const Tensor& b, double order, bool is_upper_triangle,
                   const Tensor& out);

}  // namespace tenon::native
