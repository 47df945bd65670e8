#include "native/engines/bags.h"

#include <cmath>
#include <vector>

#include "core/parallel.h"
#include "core/tensor_impl.h"
#include "native/cpu/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/bags.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Returns the table's rows as dense runs of T.
template <class T>
class RowReader {
 public:
  explicit RowReader(const Tensor& table)
      : data_(impl(table).data()),
        width_(table.size(1)),
        pitch_(table.stride(0) * table.element_size()),
        step_(table.stride(1)),
        row_bytes_(width_ * table.element_size()),
        is_large_(table.nbytes() > 2 << 20),
        widen_(converter(table.scalar_type(), kDtype)),
        widened_(table.scalar_type() == kDtype && step_ == 1 ? 0 : width_) {}

  HWY_INLINE void prefetch(int64_t index) const {
    for (int64_t byte = 0; is_large_ && byte < std::min<int64_t>(row_bytes_, 1024); byte += 64)
      prefetch_to_l2(data_ + index * pitch_ + byte);
  }

  HWY_INLINE const T* row(int64_t index) {
    if (widened_.empty()) return reinterpret_cast<const T*>(data_ + index * pitch_);
    widen_(data_ + index * pitch_, step_, widened_.data(), 1, width_);
    return widened_.data();
  }

 private:
  static constexpr ScalarType kDtype = CppTypeToScalarType<T>::value;

  const char* data_;
  int64_t width_, pitch_, step_, row_bytes_;
  bool is_large_;  // The table does not fit in a core's cache.
  Converter widen_;
  std::vector<T> widened_;
};

// The first maximum wins, and a NaN stays.
template <class T>
HWY_INLINE void keep_maxima(const T* row, int64_t index, int64_t width, bool is_first,
                            T* HWY_RESTRICT maxima, int64_t* HWY_RESTRICT indices) {
  for (int64_t i = 0; i < width; ++i) {
    const bool wins = is_first | (!(row[i] <= maxima[i]) & !std::isnan(maxima[i]));
    maxima[i] = wins ? row[i] : maxima[i];
    indices[i] = wins ? index : indices[i];
  }
}

template <class T>
void reduce_range(const Bags& bags, int64_t begin, int64_t end) {
  constexpr int64_t kIndicesAhead = 8;
  const int64_t width = bags.table.size(1), count = bags.indices.numel(),
                offset_count = bags.offsets.numel();
  const auto *indices = bags.indices.data_ptr<int64_t>(),
             *offsets = bags.offsets.data_ptr<int64_t>();
  const T* weights = bags.weights.defined() ? bags.weights.data_ptr<T>() : nullptr;
  RowReader<T> table(bags.table);
  for (int64_t bag = begin; bag < end; ++bag) {
    T* HWY_RESTRICT out = bags.out.data_ptr<T>() + bag * width;
    int64_t* winners =
        bags.mode == BagMode::kMax ? bags.max_indices.data_ptr<int64_t>() + bag * width : nullptr;
    std::fill_n(out, width, 0);
    if (winners != nullptr) std::fill_n(winners, width, 0);
    int64_t size = 0;
    for (int64_t at = offsets[bag]; at < (bag + 1 < offset_count ? offsets[bag + 1] : count);
         ++at) {
      table.prefetch(indices[std::min(at + kIndicesAhead, count - 1)]);
      if (indices[at] == bags.padding_index) continue;
      const T* row = table.row(indices[at]);
      if (winners != nullptr) {
        keep_maxima(row, indices[at], width, size == 0, out, winners);
      } else {
        const T weight = weights != nullptr ? weights[at] : 1;
        for (int64_t i = 0; i < width; ++i) out[i] += row[i] * weight;
      }
      ++size;
    }
    for (int64_t i = 0; bags.mode == BagMode::kMean && size > 0 && i < width; ++i)
      out[i] /= static_cast<T>(size);
    bags.sizes.data_ptr<int64_t>()[bag] = size;
  }
}

void reduce_bag_range(const Bags& bags, int64_t begin, int64_t end) {
  (bags.out.scalar_type() == kDouble ? reduce_range<double> : reduce_range<float>)(bags, begin,
                                                                                   end);
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(reduce_bag_range);

void reduce_bags_cpu(const Bags& bags) {
  const int64_t count = bags.out.size(0);
  if (count == 0) return;
  parallel_for(count, grain_for((bags.indices.numel() / count + 1) * bags.table.size(1)),
               [&](int64_t begin, int64_t end) {
                 HWY_DYNAMIC_DISPATCH(reduce_bag_range)(bags, begin, end);
               });
}

}  // namespace tenon::native
#endif
