// Softmax and the norms: each row is widened into a buffer, changed there, and narrowed.
#include "native/engines/rows.h"

#include "core/parallel.h"
#include "native/cpu/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/rows.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

/// Holds a row in the compute dtype, padded to whole vectors.
template <class T>
class Row {
 public:
  using V = Vec<T>;

  explicit Row(int64_t length) : length_(length), values_(round_up(length, V::kLanes)) {}
  Row(int64_t length, const Tensor& source, T absent) : Row(length) {
    std::fill(values_.begin(), values_.end(), absent);
    if (source.defined())
      converter(source.scalar_type(), kDtype)(source.data_ptr(), 1, data(), 1, length);
  }

  T* data() { return values_.data(); }

  /// The passes over this row fetch the place of its result and the next row's input.
  void expect(const char* out, size_t out_size, const char* next, size_t next_size) {
    coming_ = {out, next, out_size, next_size};
  }

  /// Returns the logarithm of the sum of exponentials.
  T softmax(bool logarithm, bool safe) {
    pad(-infinity());
    V tops(-infinity());
    for (int64_t i = 0; i < length_; i += V::kLanes) tops = where(at(i) > tops, at(i), tops);
    const T largest = hn::GetLane(hn::MaxOfLanes(typename V::Tag(), tops.raw));
    const T base = safe && largest == -infinity() ? 0 : largest;
    const V top(base);
    double total = sum([&](int64_t i) HWY_ATTR {
      const V exponential = exp_of_difference(at(i) - top);
      (logarithm ? at(i) - top : exponential).store(data() + i);
      return exponential;
    });
    if (safe && total == 0) total = 1;
    const V factor(logarithm ? std::log(total) : 1 / total);
    for (int64_t i = 0; i < length_; i += V::kLanes) {
      (logarithm ? at(i) - factor : at(i) * factor).store(data() + i);
    }
    return base + std::log(total);
  }

  void normalize(bool centered, double eps, const Row& weight, const Row& bias, T& mean, T& rstd) {
    const auto length = static_cast<double>(length_);
    pad(0);
    mean = centered ? sum([&](int64_t i) HWY_ATTR { return at(i); }) / length : 0;
    pad(mean);
    const V center(mean);
    const double squares =
        sum([&](int64_t i) HWY_ATTR { return (at(i) - center) * (at(i) - center); });
    rstd = 1 / std::sqrt(squares / length + eps);
    for (int64_t i = 0; i < length_; i += V::kLanes) {
      ((at(i) - center) * V(rstd) * weight.at(i) + bias.at(i)).store(data() + i);
    }
  }

  void divide_by_norm(double least) {
    pad(0);
    const double norm = std::sqrt(sum([&](int64_t i) HWY_ATTR { return at(i) * at(i); }));
    const V divisor(norm < least ? least : norm);
    for (int64_t i = 0; i < length_; i += V::kLanes) (at(i) / divisor).store(data() + i);
  }

  static constexpr ScalarType kDtype = CppTypeToScalarType<T>::value;

 private:
  // The rounding of its exponent is no more than that of the difference itself.
  static HWY_INLINE V exp_of_difference(V difference) {
    if constexpr (kIsSingle<V>) return power_of_two(difference * V(1.4426950408889634));
    return exp(difference);
  }
  HWY_INLINE V at(int64_t index) const { return V::load(values_.data() + index); }
  void pad(T value) { std::fill(values_.begin() + length_, values_.end(), value); }

  // Blocks add up in double, so that a long row does not drift.
  template <class Term>
  double sum(Term term) {
    double total = 0;
    for (int64_t first = 0; first < length_; first += kBlock) {
      V sums(0);
      for (int64_t i = first; i < std::min(first + kBlock, length_); i += V::kLanes) {
        prefetch(coming_.out + i * coming_.out_size);
        prefetch(coming_.next + i * coming_.next_size);
        sums = sums + term(i);
      }
      total += sum_of(sums);
    }
    return total;
  }

  int64_t length_;
  std::vector<T> values_;
  struct {
    const char *out, *next;
    size_t out_size, next_size;
  } coming_ = {};
};

template <class T>
void map_range(const Rows& rows, int64_t begin, int64_t end) {
  const int64_t length = rows.length;
  const bool norm =
      rows.operation == RowOperation::kLayerNorm || rows.operation == RowOperation::kRmsNorm;
  const Converter widen = converter(rows.input.scalar_type(), Row<T>::kDtype);
  const Converter narrow = converter(Row<T>::kDtype, rows.out.scalar_type());
  const Row<T> weight(norm ? length : 0, rows.weight, 1);
  const Row<T> bias(norm ? length : 0, rows.bias, 0);
  Row<T> row(length);
  for (int64_t index = begin; index < end; ++index) {
    const char* source = impl(rows.input).data() + index * length * rows.input.itemsize();
    char* target = impl(rows.out).data() + index * length * rows.out.itemsize();
    widen(source, 1, row.data(), 1, length);
    row.expect(target, rows.out.itemsize(), source + length * rows.input.itemsize(),
               rows.input.itemsize());
    T mean = 0;
    T rstd = 0;
    if (norm) {
      row.normalize(rows.operation == RowOperation::kLayerNorm, rows.eps, weight, bias, mean, rstd);
    } else if (rows.operation == RowOperation::kNormalize) {
      row.divide_by_norm(rows.eps);
    } else {
      mean = row.softmax(rows.operation == RowOperation::kLogSoftmax,
                         rows.operation == RowOperation::kSafeSoftmax);
    }
    if (rows.mean.defined()) rows.mean.data_ptr<T>()[index] = mean;
    if (rows.rstd.defined()) rows.rstd.data_ptr<T>()[index] = rstd;
    narrow(row.data(), 1, target, 1, length);
  }
}

void map_row_range(const Rows& rows, int64_t begin, int64_t end) {
  (rows.input.scalar_type() == kDouble ? map_range<double> : map_range<float>)(rows, begin, end);
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(map_row_range);

void map_rows_cpu(const Rows& rows) {
  parallel_for(rows.input.numel() / rows.length, grain_for(4 * rows.length),
               [&](int64_t begin, int64_t end) {
                 HWY_DYNAMIC_DISPATCH(map_row_range)(rows, begin, end);
               });
}

}  // namespace tenon::native
#endif
