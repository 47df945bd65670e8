// The distance between each row of one matrix and each row of another.
#pragma once

#include "native/portable/reducers.h"

namespace tenon::kernel {

/// Runs over [batch, rows of a, rows of b].
struct Distance {
  TENON_PORTABLE_KERNEL(Distance, 3, kFloatingDtypes);
  View<3> a, b, out;
  double order;
  /// If these squared norms of the rows are given, `out` holds the rows' dot products.
  View<2> a_squares = {}, b_squares = {};

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    T& result = *out.at<T>(at[0], at[1], at[2]);
    if (a_squares.data != nullptr) {
      const A squares =
          widen(*a_squares.at<T>(at[0], at[1])) + widen(*b_squares.at<T>(at[0], at[2]));
      const A estimate = squares - 2 * widen(result);
      // For points that lie close together, the subtraction cancels too many digits.
      if (estimate > squares * A(1. / 32)) {
        result = cast<T>(sqrt(estimate));
        return;
      }
    }
    Norm<A> norm;
    norm.start(static_cast<A>(order));
    for (index_t k = 0; k < a.size(2); ++k) {
      const A difference = widen(*a.at<T>(at[0], at[1], k)) - widen(*b.at<T>(at[0], at[2], k));
      if (norm.order == 0 || norm.order == 2) {
        norm.value += norm.order == 2 ? difference * difference : A(difference != 0);
      } else {
        norm.add(difference, 0, 0);
      }
    }
    result = cast<T>(order == 0 ? norm.value : norm.total());
  }
};

}  // namespace tenon::kernel
