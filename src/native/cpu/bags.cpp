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
        // The rows of a small table are in the cache already.
        fetched_bytes_(
            table.nbytes() > 2 << 20 ? std::min<int64_t>(width_ * table.element_size(), 1024) : 0),
        widen_(converter(table.scalar_type(), kDtype)),
        widened_(table.scalar_type() == kDtype && step_ == 1 ? 0 : width_) {}

  HWY_INLINE void prefetch(int64_t index) const {
    for (int64_t byte = 0; byte < fetched_bytes_; byte += 64)
      prefetch_to_l2(data_ + index * pitch_ + byte);
  }

  // Otherwise a row is valid only until the next is read.
  bool reads_in_place() const { return widened_.empty(); }

  HWY_INLINE const T* row(int64_t index) {
    if (reads_in_place()) return reinterpret_cast<const T*>(data_ + index * pitch_);
    widen_(data_ + index * pitch_, step_, widened_.data(), 1, width_);
    return widened_.data();
  }

 private:
  static constexpr ScalarType kDtype = CppTypeToScalarType<T>::value;

  const char* data_;
  int64_t width_, pitch_, step_, fetched_bytes_;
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

// Adds rows to a sum four at a time, which saves most of the sum's loads and stores.
template <class T>
class RowAdder {
 public:
  RowAdder(T* sum, int64_t width) : sum_(sum), width_(width) {}

  HWY_INLINE void add(const T* row, T weight) {
    rows_[count_] = row;
    weights_[count_] = weight;
    if (++count_ < 4) return;
    T* HWY_RESTRICT sum = sum_;
    const auto [a, b, c, d] = rows_;
    const auto [u, v, w, x] = weights_;
    for (int64_t i = 0; i < width_; ++i)
      sum[i] = sum[i] + a[i] * u + b[i] * v + c[i] * w + d[i] * x;
    count_ = 0;
  }

  HWY_INLINE void flush() {
    T* HWY_RESTRICT sum = sum_;
    for (int j = 0; j < count_; ++j) {
      const T weight = weights_[j];
      for (int64_t i = 0; i < width_; ++i) sum[i] += rows_[j][i] * weight;
    }
    count_ = 0;
  }

 private:
  T* sum_;
  int64_t width_;
  const T* rows_[4] = {};
  T weights_[4] = {};
  int count_ = 0;
};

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
    T* out = bags.out.data_ptr<T>() + bag * width;
    int64_t* winners =
        bags.mode == BagMode::kMax ? bags.max_indices.data_ptr<int64_t>() + bag * width : nullptr;
    std::fill_n(out, width, 0);
    if (winners != nullptr) std::fill_n(winners, width, 0);
    RowAdder<T> adder(out, width);
    int64_t size = 0;
    for (int64_t at = offsets[bag]; at < (bag + 1 < offset_count ? offsets[bag + 1] : count);
         ++at) {
      table.prefetch(indices[std::min(at + kIndicesAhead, count - 1)]);
      if (indices[at] == bags.padding_index) continue;
      const T* row = table.row(indices[at]);
      if (winners != nullptr) {
        keep_maxima(row, indices[at], width, size == 0, out, winners);
      } else {
        adder.add(row, weights != nullptr ? weights[at] : 1);
        if (!table.reads_in_place()) adder.flush();
      }
      ++size;
    }
    adder.flush();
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
