// The maxima of a separable filter, first down the columns and then along the row.
#include "native/engines/separable.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/filter_maxima.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/shuffles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Holds a vector of maxima and, with kIndexed, their indices. The indices are int32, but they
// travel as the bits of floats, so that both go through the same shuffles.
template <bool kIndexed>
struct Maxima {
  static HWY_INLINE V from_integers(hn::Vec<IndexTag> integers) {
    return hn::BitCast(V::Tag(), integers);
  }
  static HWY_INLINE hn::Vec<IndexTag> integers(V bits) { return hn::BitCast(IndexTag(), bits.raw); }

  HWY_INLINE Maxima()
      : values(-infinity()), indices(from_integers(hn::Set(IndexTag(), INT32_MAX))) {}

  // The candidates may come in any order, because the indices break ties.
  HWY_INLINE void add(V candidates, V places, Mask<float> are_valid) {
    Mask<float> wins = candidates > values || candidates != candidates;
    if constexpr (kIndexed) {
      const Mask<float> is_earlier{
          hn::RebindMask(V::Tag(), hn::Lt(integers(places), integers(indices)))};
      wins = (wins && !(values != values && is_earlier)) || (candidates == values && is_earlier);
      indices = where(wins && are_valid, places, indices);
    }
    values = where(wins && are_valid, candidates, values);
  }

  V values, indices;
};

template <bool kIndexed>
class RowMaxima {
 public:
  RowMaxima(const FilterWork& work, const RowShuffles& shuffles)
      : work_(work),
        shuffles_(shuffles),
        width_(work.input_width()),
        values_(width_),
        indices_(kIndexed ? width_ : 0),
        out_values_(work.out_width()),
        out_indices_(kIndexed ? work.out_width() : 0),
        columns_(kIndexed ? width_ + V::kLanes : 0) {
    for (size_t i = 0; i < columns_.size(); ++i)
      columns_[i] = static_cast<int32_t>(i / work.channels);
  }

  void run(const OutputRow& at) {
    down_columns(at);
    const int64_t width = work_.out_width();
    out_values_.write_to(static_cast<float*>(work_.out) + at.index * width,
                         [&](float* out) HWY_ATTR { along_row(out); });
    for (int64_t i = 0; kIndexed && i < width; ++i)
      work_.indices[at.index * width + i] = std::bit_cast<int32_t>(out_indices_.data()[i]);
  }

 private:
  using Best = Maxima<kIndexed>;

  // The rows come in order here, so a later one wins only if it is larger or NaN.
  void down_columns(const OutputRow& at) {
    const int64_t height = work_.filter.axes[1].inputs, pixels = work_.filter.axes[2].inputs;
    rows_.resize(0);
    at.for_each_tap([&](int64_t d, int64_t h, float) {
      rows_.push_back({static_cast<const float*>(work_.input) + at.input_row(d, h) * width_,
                       static_cast<int32_t>((d * height + h) * pixels)});
    });
    if (width_ < V::kLanes) {
      short_rows_.resize(rows_.size() * V::kLanes);
      for (size_t i = 0; i < rows_.size(); ++i)
        rows_[i].values =
            std::copy_n(rows_[i].values, width_, &short_rows_[i * V::kLanes]) - width_;
    }
    const ArrayRef<Row> rows = rows_;
    for_each_vector(width_, [&](int64_t first) HWY_ATTR {
      V best = V::load(rows[0].values + first),
        start = Best::from_integers(hn::Set(IndexTag(), rows[0].first_index));
      for (const Row& row : rows.slice(1)) {
        const V values = V::load(row.values + first);
        const Mask<float> wins = values > best || values != values;
        best = where(wins, values, best);
        if constexpr (kIndexed)
          start = where(wins, Best::from_integers(hn::Set(IndexTag(), row.first_index)), start);
      }
      best.store(values_.data() + first);
      if constexpr (kIndexed)
        Best::from_integers(hn::Add(Best::integers(start), hn::LoadU(IndexTag(), &columns_[first])))
            .store(indices_.data() + first);
    });
  }

  void along_row(float* out) {
    const float *values = values_.data(), *indices = indices_.data();
    const auto store = [&](const Best& best, int64_t first) HWY_ATTR {
      best.values.store(out + first);
      if constexpr (kIndexed) best.indices.store(out_indices_.data() + first);
    };
    const int64_t channels = work_.channels;
    if (channels < V::kLanes) {
      return shuffles_.for_each_vector(
          [&](int64_t first, ArrayRef<Shuffle> shuffles, int64_t shift) HWY_ATTR {
            Best best;
            for (const Shuffle& each : shuffles)
              best.add(each.read(values + shift), kIndexed ? each.read(indices + shift) : V(0),
                       each.takers());
            store(best, first);
          });
    }
    const AxisFilter& filter = work_.filter.axes[2];
    for (int64_t x = 0; x < filter.outputs(); ++x) {
      const ArrayRef<int32_t> sources(filter.sources.data() + filter.starts[x], filter.taps(x));
      for_each_vector(channels, [&](int64_t channel) HWY_ATTR {
        Best best;
        for (const int32_t source : sources) {
          const int64_t place = source * channels + channel;
          best.add(V::load(values + place), kIndexed ? V::load(indices + place) : V(0),
                   V(0) == V(0));
        }
        store(best, x * channels + channel);
      });
    }
  }

  struct Row {
    const float* values;
    int32_t first_index;
  };

  const FilterWork& work_;
  const RowShuffles& shuffles_;
  int64_t width_;
  Line values_, indices_, out_values_, out_indices_;
  std::vector<int32_t> columns_;  // This has each element's position along W.
  SmallVector<Row, 16> rows_;
  std::vector<float> short_rows_;
};

template <bool kIndexed>
void max_rows(const FilterWork& work, const RowShuffles& shuffles, int64_t begin, int64_t end) {
  RowMaxima<kIndexed> maxima(work, shuffles);
  for (OutputRow at(work, begin); at.index < end; at.advance()) maxima.run(at);
}

void max_taps(const FilterWork& work) {
  const RowShuffles shuffles =
      work.channels < V::kLanes ? RowShuffles(work.filter.axes[2], work.channels) : RowShuffles();
  for_each_row_range(work, [&](int64_t begin, int64_t end) HWY_ATTR {
    (work.indices != nullptr ? max_rows<true> : max_rows<false>)(work, shuffles, begin, end);
  });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(max_taps);

void max_taps_cpu(const FilterWork& work) { HWY_DYNAMIC_DISPATCH(max_taps)(work); }

}  // namespace tenon::native
#endif
