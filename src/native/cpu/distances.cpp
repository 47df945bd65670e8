// Distances from the differences of coordinates. Each lane holds another point of the second set.
#include <tenon/functions.h>

#include "core/parallel.h"
#include "core/shape.h"
#include "native/cpu/convert.h"
#include "native/engines/cpu_distances.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/distances.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
constexpr int64_t kRows = 4, kPanel = 2 * kMaxLanes;

struct Manhattan {
  static HWY_INLINE V add(V sum, V difference) { return sum + abs(difference); }
  static HWY_INLINE V finish(V sum) { return sum; }
};
struct Euclidean {
  static HWY_INLINE V add(V sum, V difference) {
    return hn::MulAdd(difference.raw, difference.raw, sum.raw);
  }
  static HWY_INLINE V finish(V sum) { return sqrt(sum); }
};
struct Chebyshev {
  static HWY_INLINE V add(V sum, V difference) { return maximum(sum, abs(difference)); }
  static HWY_INLINE V finish(V sum) { return sum; }
};

// Takes kRows points of `a` against a panel [coordinates, kPanel] of the second set.
template <class Norm>
HWY_INLINE void measure_tile(const float* const* a, const float* panel, int64_t coordinates,
                             float (&out)[kRows][kPanel]) {
  for (int64_t first = 0; first < kPanel; first += 2 * V::kLanes) {
    V sums[kRows][2] = {{V(0), V(0)}, {V(0), V(0)}, {V(0), V(0)}, {V(0), V(0)}};
    for (int64_t k = 0; k < coordinates; ++k) {
      for (int row = 0; row < kRows; ++row) {
        for (int half = 0; half < 2; ++half) {
          const V others = V::load(panel + k * kPanel + first + half * V::kLanes);
          sums[row][half] = Norm::add(sums[row][half], V(hn::Set(V::Tag(), a[row][k])) - others);
        }
      }
    }
    for (int row = 0; row < kRows; ++row) {
      for (int half = 0; half < 2; ++half)
        Norm::finish(sums[row][half]).store(out[row] + first + half * V::kLanes);
    }
  }
}

template <class Norm>
void measure(const Tensor& a, const Tensor& panels, int64_t columns, bool is_upper_triangle,
             float* out) {
  const int64_t rows = a.size(0), coordinates = a.size(1), groups = ceil_div(rows, kRows);
  const float *points = a.data_ptr<float>(), *others = panels.data_ptr<float>();
  parallel_for(groups, grain_for(columns * (coordinates + 4) / 2),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t task = begin; task < end; ++task) {
                   // Tasks take the triangle's long and short rows in turn, so that threads get
                   // equal shares.
                   const int64_t top = (!is_upper_triangle ? task
                                        : task % 2 == 0    ? task / 2
                                                           : groups - 1 - task / 2) *
                                       kRows;
                   const float* own[kRows];
                   for (int row = 0; row < kRows; ++row)
                     own[row] = points + std::min(top + row, rows - 1) * coordinates;
                   for (int64_t left = is_upper_triangle ? top / kPanel * kPanel : 0;
                        left < columns; left += kPanel) {
                     alignas(64) float tile[kRows][kPanel];
                     measure_tile<Norm>(own, others + left * coordinates, coordinates, tile);
                     for (int64_t row = top; row < std::min(top + kRows, rows); ++row) {
                       const int64_t skipped = is_upper_triangle ? (row + 1) * (row + 2) / 2 : 0;
                       const int64_t first = is_upper_triangle ? std::max(left, row + 1) : left;
                       const int64_t count = std::min(left + kPanel, columns) - first;
                       float* target = out + (row * columns - skipped + first);
                       if (count == kPanel) {
                         std::memcpy(target, tile[row - top], sizeof(tile[0]));
                       } else if (count > 0) {
                         std::copy_n(tile[row - top] + (first - left), count, target);
                       }
                     }
                   }
                 }
               });
}

void measure_all(const Tensor& a, const Tensor& b, double order, bool is_upper_triangle,
                 const Tensor& out) {
  const Tensor panels = tenon::constant_pad_nd(b, {0, 0, 0, -b.size(0) & (kPanel - 1)})
                            .unflatten(0, {-1, kPanel})
                            .mT()
                            .contiguous();
  const auto run = order == 1   ? measure<Manhattan>
                   : order == 2 ? measure<Euclidean>
                                : measure<Chebyshev>;
  run(a.contiguous(), panels, b.size(0), is_upper_triangle, out.data_ptr<float>());
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(measure_all);

bool suits_distances_cpu(const Tensor& points, double order) {
  return points.is_cpu() && points.scalar_type() == kFloat && points.size(-1) > 0 &&
         points.size(-2) >= kMaxLanes / 2 && (order == 1 || order == 2 || order == HUGE_VAL);
}

void distances_cpu(const Tensor& a, const Tensor& b, double order, bool is_upper_triangle,
                   const Tensor& out) {
  HWY_DYNAMIC_DISPATCH(measure_all)(a, b, order, is_upper_triangle, out);
}

}  // namespace tenon::native
#endif
