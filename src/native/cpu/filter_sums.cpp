// The weighted sums of a separable filter. Across rows, a sum is a combination of whole rows. Along
// a row, it combines whole pixels if they have many channels, and otherwise shuffles or takes dot
// products.
#include <bit>
#include <utility>

#include "native/engines/separable.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/filter_sums.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/shuffles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Writes the sum over the taps of `source(tap)` times its weight, for a run of `count` elements.
template <class Source>
HWY_INLINE void combine(Source source, const float* weights, int taps, int64_t count, float* out) {
  const auto sum_vectors = [&]<int kVectors>(int64_t first) HWY_ATTR {
    hn::Vec<V::Tag> sums[kVectors];
    for (auto& sum : sums) sum = hn::Zero(V::Tag());
    for (int tap = 0; tap < taps; ++tap) {
      const float* values = source(tap) + first;
      const auto weight = hn::Set(V::Tag(), weights[tap]);
      for (int i = 0; i < kVectors; ++i)
        sums[i] = hn::MulAdd(V::load(values + i * V::kLanes).raw, weight, sums[i]);
    }
    for (int i = 0; i < kVectors; ++i) {
      prefetch(out + first + i * V::kLanes + kAhead);
      V(sums[i]).store(out + first + i * V::kLanes);
    }
  };
  if (count < V::kLanes) {
    std::fill_n(out, count, 0);
    for (int tap = 0; tap < taps; ++tap) {
      for (int64_t i = 0; i < count; ++i) out[i] += source(tap)[i] * weights[tap];
    }
    return;
  }
  int64_t done = 0;
  for (; done + 4 * V::kLanes <= count; done += 4 * V::kLanes)
    sum_vectors.template operator()<4>(done);
  for (; done < count; done += V::kLanes)
    sum_vectors.template operator()<1>(std::min(done, count - V::kLanes));
}

// Applies the filter along W to one row.
class RowFilter {
 public:
  RowFilter(const AxisFilter& filter, int64_t channels) : filter_(filter), channels_(channels) {
    if (channels >= V::kLanes) {
      method_ = kByPixels;
    } else if (channels == 1 && has_long_runs(filter)) {
      method_ = kByDotProducts;
    } else {
      shuffles_ = RowShuffles(filter, channels);
    }
    for (const float divisor : filter.divisors)
      divisors_.insert(divisors_.end(), channels, divisor);
  }

  // Each row must be at least a vector long, or lie in a Line.
  void apply(const float* row, float* out) const {
    if (method_ == kByShuffles) {
      return shuffles_.for_each_vector([&](int64_t first, ArrayRef<Shuffle> shuffles,
                                           int64_t shift) HWY_ATTR {
        V sum(0);
        for (const Shuffle& each : shuffles)
          sum = sum + where(each.takers(), each.read(row + shift), V(0)) * V::load(each.weights);
        sum.store(out + first);
      });
    }
    for (int64_t x = 0; x < filter_.outputs(); ++x) {
      const int32_t* sources = filter_.sources.data() + filter_.starts[x];
      const float* weights = filter_.weights.data() + filter_.starts[x];
      if (method_ == kByDotProducts) {
        out[x] = dot(row + sources[0], weights, filter_.taps(x));
      } else {
        combine([&](int tap) { return row + sources[tap] * channels_; }, weights, filter_.taps(x),
                channels_, out + x * channels_);
      }
    }
  }

  // Divides a row of the output by its divisors along W times `factor`.
  void divide(float* row, float factor) const {
    for (size_t i = 0; i < divisors_.size(); ++i) row[i] /= divisors_[i] * factor;
  }

 private:
  // Whether the outputs lie far apart, and each reads consecutive inputs.
  static bool has_long_runs(const AxisFilter& filter) {
    if (filter.inputs < 6 * filter.outputs()) return false;
    for (int64_t x = 0; x < filter.outputs(); ++x) {
      if (filter.taps(x) == 0) return false;
      for (int32_t tap = filter.starts[x] + 1; tap < filter.starts[x + 1]; ++tap) {
        if (filter.sources[tap] != filter.sources[tap - 1] + 1) return false;
      }
    }
    return true;
  }

  static HWY_INLINE float dot(const float* values, const float* weights, int64_t count) {
    if (count < V::kLanes) {
      float sum = 0;
      for (int64_t i = 0; i < count; ++i) sum += values[i] * weights[i];
      return sum;
    }
    // The last vector overlaps the one before it, so its first lanes do not count.
    const int64_t last = count - V::kLanes;
    const Mask<float> counted{hn::FirstN(V::Tag(), -count & (V::kLanes - 1))};
    V sums = where(counted, V(0), V::load(values + last) * V::load(weights + last));
    for (int64_t i = 0; i < last; i += V::kLanes)
      sums = sums + V::load(values + i) * V::load(weights + i);
    return sum_of(sums);
  }

  const AxisFilter& filter_;
  int64_t channels_;
  enum { kByPixels, kByDotProducts, kByShuffles } method_ = kByShuffles;
  RowShuffles shuffles_;
  std::vector<float> divisors_;
};

// Returns a power of two that exceeds the distance between any two taps of one output.
int64_t span_of(const AxisFilter& filter) {
  int32_t widest = 0;
  for (int64_t i = 0; i < filter.outputs(); ++i) {
    if (filter.taps(i) == 0) continue;
    const auto [least, most] = std::minmax_element(filter.sources.begin() + filter.starts[i],
                                                   filter.sources.begin() + filter.starts[i + 1]);
    widest = std::max(widest, *most - *least);
  }
  return std::bit_ceil<uint32_t>(widest + 1);
}

// Holds the latest rows of the input after the filter along W, for the output rows that share them.
class FilteredRows {
 public:
  explicit FilteredRows(const FilterWork& work)
      : depth_(span_of(work.filter.axes[0])),
        height_(work.filter.spatial == 3 ? std::bit_ceil<uint64_t>(work.filter.axes[1].inputs)
                                         : span_of(work.filter.axes[1])),
        pitch_(round_up(work.out_width(), V::kLanes)),
        values_(depth_ * height_ * pitch_),
        held_(depth_ * height_, -1) {}

  // Returns the row's place. `fill(place)` computes the row unless it is there already.
  template <class Fill>
  HWY_INLINE const float* get(int64_t row, int64_t d, int64_t h, Fill fill) {
    const int64_t slot = (d & (depth_ - 1)) * height_ + (h & (height_ - 1));
    if (std::exchange(held_[slot], row) != row) fill(&values_[slot * pitch_]);
    return &values_[slot * pitch_];
  }

 private:
  int64_t depth_, height_, pitch_;
  std::vector<float> values_;
  std::vector<int64_t> held_;
};

// The pass along W is the costlier, so it runs on whichever side has fewer rows.
void sum_rows(const FilterWork& work, const RowFilter& across, int64_t begin, int64_t end) {
  const int64_t input_width = work.input_width(), out_width = work.out_width();
  const auto& axes = work.filter.axes;
  std::optional<FilteredRows> filtered;
  if (work.out_rows() > work.input_rows()) filtered.emplace(work);
  Line input_line(input_width), out_line(out_width);
  SmallVector<const float*, 16> rows;
  SmallVector<float, 16> weights;
  const auto source = [&](int tap) { return rows[tap]; };
  for (OutputRow at(work, begin); at.index < end; at.advance()) {
    rows.resize(0);
    weights.resize(0);
    at.for_each_tap([&](int64_t d, int64_t h, float weight) HWY_ATTR {
      const float* row = static_cast<const float*>(work.input) + at.input_row(d, h) * input_width;
      const auto fill = [&](float* place)
                            HWY_ATTR { across.apply(input_line.readable(row), place); };
      rows.push_back(filtered ? filtered->get(at.input_row(d, h), d, h, fill) : row);
      weights.push_back(weight);
    });
    float* out = static_cast<float*>(work.out) + at.index * out_width;
    const auto taps = static_cast<int>(rows.size());
    if (filtered) {
      combine(source, weights.data(), taps, out_width, out);
    } else {
      const bool is_one_row = taps == 1 && weights[0] == 1;
      if (!is_one_row) combine(source, weights.data(), taps, input_width, input_line.data());
      const float* row = is_one_row ? input_line.readable(rows[0]) : input_line.data();
      out_line.write_to(out, [&](float* target) HWY_ATTR { across.apply(row, target); });
    }
    const auto divisor = [&](int dim, int64_t position) {
      return axes[dim].divisors.empty() ? 1 : axes[dim].divisors[position];
    };
    across.divide(out, divisor(0, at.d) * divisor(1, at.h));
  }
}

void sum_taps(const FilterWork& work) {
  const RowFilter across(work.filter.axes[2], work.channels);
  for_each_row_range(
      work, [&](int64_t begin, int64_t end) HWY_ATTR { sum_rows(work, across, begin, end); });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(sum_taps);

void sum_taps_cpu(const FilterWork& work) { HWY_DYNAMIC_DISPATCH(sum_taps)(work); }

}  // namespace tenon::native
#endif
