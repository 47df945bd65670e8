// One scan is a chain of dependent additions, so a core is busy only with several at once.
#include "native/engines/scan.h"

#include "core/parallel.h"
#include "core/shape.h"
#include "native/cpu/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

template <class T, bool kMultiplies>
struct Scanner {
  using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
  static constexpr Total kIdentity = kMultiplies ? 1 : 0;

  static HWY_INLINE T step(Total& total, T value) {
    total = kMultiplies ? total * value : total + value;
    return static_cast<T>(total);
  }

  template <int kRows>
  static HWY_INLINE void scan_rows(const T* input, int64_t length, T* out) {
    Total totals[kRows];
    std::fill_n(totals, kRows, kIdentity);
    for (int64_t i = 0; i < length; ++i) {
      for (int row = 0; row < kRows; ++row)
        out[row * length + i] = step(totals[row], input[row * length + i]);
    }
  }

  static void scan_columns(const T* input, int64_t length, int64_t pitch, int64_t columns, T* out) {
    Total totals[kBlock];
    std::fill_n(totals, columns, kIdentity);
    for (; length > 0; --length, input += pitch, out += pitch) {
      for (int64_t i = 0; i < columns; ++i) out[i] = step(totals[i], input[i]);
    }
  }

  static void run(const T* input, int64_t outer, int64_t length, int64_t inner, T* out) {
    constexpr int kRows = 3;
    if (inner == 1) {
      return parallel_for(outer, grain_for(2 * length), [&](int64_t row, int64_t end) HWY_ATTR {
        for (; row + kRows <= end; row += kRows)
          scan_rows<kRows>(input + row * length, length, out + row * length);
        for (; row < end; ++row) scan_rows<1>(input + row * length, length, out + row * length);
      });
    }
    const int64_t strips = ceil_div(inner, kBlock);
    parallel_for(outer * strips, grain_for(length * inner / strips),
                 [&](int64_t begin, int64_t end) HWY_ATTR {
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t column = task % strips * kBlock,
                                   start = task / strips * length * inner + column;
                     scan_columns(input + start, length, inner, std::min(kBlock, inner - column),
                                  out + start);
                   }
                 });
  }
};

void scan_all(const Tensor& input, bool multiplies, std::array<int64_t, 3> sizes,
              const Tensor& out) {
  visit_dtype<dtype_set(kFloat, kDouble, kLong)>(input.scalar_type(), [&]<class T>(T) {
    (multiplies ? Scanner<T, true>::run : Scanner<T, false>::run)(
        input.data_ptr<T>(), sizes[0], sizes[1], sizes[2], out.data_ptr<T>());
  });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(scan_all);

bool try_running_total_cpu(const Tensor& input, bool multiplies, std::array<int64_t, 3> sizes,
                           const Tensor& out) {
  if (input.scalar_type() != compute_dtype(input.scalar_type())) return false;
  HWY_DYNAMIC_DISPATCH(scan_all)(input, multiplies, sizes, out);
  return true;
}

}  // namespace tenon::native
#endif
