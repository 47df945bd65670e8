#include "native/cpu/block_code.h"

#include "native/portable/reducers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/block_code.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Sums at least one vector of terms. `terms(i)` returns the vector that starts at i.
template <class T, class Terms>
HWY_INLINE T sum_terms(int64_t length, Terms terms) {
  using V = Vec<T>;
  V sums[] = {V(0), V(0), V(0), V(0)};
  int64_t i = 0;
  for (; i + 4 * V::kLanes <= length; i += 4 * V::kLanes) {
    for (int j = 0; j < 4; ++j) sums[j] = sums[j] + terms(i + j * V::kLanes);
  }
  for (; i + V::kLanes <= length; i += V::kLanes) sums[0] = sums[0] + terms(i);
  if (i < length) {
    // The last vector overlaps the one before it, so its first lanes do not count.
    const Mask<T> counted{hn::FirstN(typename V::Tag(), V::kLanes - (length - i))};
    sums[1] = sums[1] + where(counted, V(0), terms(length - V::kLanes));
  }
  return sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

template <class T>
HWY_INLINE T sum_row(const T* row, int64_t length) {
  return sum_terms<T>(length, [&](int64_t i) HWY_ATTR { return Vec<T>::load(row + i); });
}

template <class T>
void dot_rows(const void* block, const void* other, int64_t rows, int64_t length, double* results) {
  const T *a = static_cast<const T*>(block), *b = static_cast<const T*>(other);
  for (int64_t row = 0; row < rows; ++row, a += length, b += length) {
    for (int64_t i = 0; length < Vec<T>::kLanes && i < length; ++i) results[row] += a[i] * b[i];
    if (length >= Vec<T>::kLanes)
      results[row] += sum_terms<T>(
          length, [&](int64_t i) HWY_ATTR { return Vec<T>::load(a + i) * Vec<T>::load(b + i); });
  }
}

template <class T, bool kSums>
void fold_rows(const void* block, int64_t rows, int64_t length, double* results) {
  using Rule = std::conditional_t<kSums, kernel::Sum<double>, kernel::Max<double>>;
  const T* row = static_cast<const T*>(block);
  if (length < Vec<T>::kLanes) {
    for (int64_t column = 0; column < length; ++column) {
      for (int64_t i = 0; i < rows; ++i)
        results[i] = Rule::join(results[i], row[i * length + column]);
    }
    return;
  }
  for (int64_t i = 0; i < rows; ++i, row += length)
    results[i] =
        Rule::join(results[i], kSums ? sum_row(row, length) : extreme_of<true>(row, length));
}

template <class T, template <class> class Rule>
void fold_columns(const void* block, int64_t rows, int64_t length, double* HWY_RESTRICT results) {
  for (const T* row = static_cast<const T*>(block); rows > 0; --rows, row += length) {
    for (int64_t i = 0; i < length; ++i) results[i] = Rule<double>::join(results[i], row[i]);
  }
}

// Each row overwrites what the one before it wrote past its end.
template <class T>
void expand(const void* values, int64_t rows, int64_t length, void* block) {
  for (int64_t row = 0; row < rows; ++row) {
    const Vec<T> value = hn::Set(typename Vec<T>::Tag(), static_cast<const T*>(values)[row]);
    for (int64_t i = 0; i < length; i += Vec<T>::kLanes)
      value.store(static_cast<T*>(block) + row * length + i);
  }
}

template <class T>
constexpr BlockCode kBlockCode{
    fold_rows<T, true>,           fold_rows<T, false>, fold_columns<T, kernel::Sum>,
    fold_columns<T, kernel::Max>, dot_rows<T>,         expand<T>};

BlockCode find_block_code(ScalarType compute) {
  return compute == kDouble ? kBlockCode<double> : kBlockCode<float>;
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(find_block_code);

BlockCode block_code(ScalarType compute) { return HWY_DYNAMIC_DISPATCH(find_block_code)(compute); }

}  // namespace tenon::native
#endif
