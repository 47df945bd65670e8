// Reading the taps of a separable filter along a row, a vector of outputs at a time.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_SHUFFLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SHUFFLES_INL_H
#undef TENON_SHUFFLES_INL_H
#else
#define TENON_SHUFFLES_INL_H
#endif

#include "core/parallel.h"
#include "native/cpu/vector_math-inl.h"
#include "native/engines/separable.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
using IndexTag = hn::RebindToSigned<V::Tag>;

/// Describes one load of a row, and the lanes of it that a vector of outputs takes. That is several
/// times as fast as a gather.
struct Shuffle {
  int32_t lanes[V::kLanes];  ///< An output that takes nothing from this load has -1.
  float weights[V::kLanes];
  int32_t offset;

  HWY_INLINE Mask<float> takers() const {
    return {
        hn::RebindMask(V::Tag(), hn::Gt(hn::LoadU(IndexTag(), lanes), hn::Set(IndexTag(), -1)))};
  }
  /// The lanes outside takers() get any of the row's values.
  HWY_INLINE V read(const float* row) const {
    const auto valid = hn::And(hn::LoadU(IndexTag(), lanes), hn::Set(IndexTag(), V::kLanes - 1));
    return hn::TableLookupLanes(V::load(row + offset).raw, hn::IndicesFromVec(V::Tag(), valid));
  }
};

/// Holds the shuffles of a filter along W, for rows whose pixels have `channels` elements. Both an
/// input row and an output row count as at least one vector long.
class RowShuffles {
 public:
  RowShuffles() = default;
  RowShuffles(const AxisFilter& filter, int64_t channels) : width_(filter.outputs() * channels) {
    const int64_t last_offset = std::max<int64_t>(filter.inputs * channels - V::kLanes, 0);
    int64_t reach = 0;  // This is the offset of the previous vector's last load.
    for (int64_t next = 0; next < width_; next += V::kLanes) {
      const int64_t first = first_output(next);
      const std::optional<int32_t> shift = channels == 1 && first == next && next > 0
                                               ? shift_from_previous(filter, first)
                                               : std::nullopt;
      if (shift && reach + *shift <= last_offset) {
        vectors_.push_back(
            {vectors_.back().begin, vectors_.back().end, vectors_.back().shift + *shift});
        reach += *shift;
        continue;
      }
      const auto begin = static_cast<int32_t>(shuffles_.size());
      add_vector(filter, channels, first, last_offset);
      vectors_.push_back({begin, static_cast<int32_t>(shuffles_.size()), 0});
      reach = 0;
      for (size_t i = begin; i < shuffles_.size(); ++i)
        reach = std::max<int64_t>(reach, shuffles_[i].offset);
    }
  }

  /// Calls `work(first, shuffles, shift)` for each vector of outputs, whose shuffles read the row
  /// from `shift` on. The last vector may overlap the one before.
  template <class Work>
  HWY_INLINE void for_each_vector(Work work) const {
    int64_t next = 0;
    for (const Vector& each : vectors_) {
      work(first_output(next),
           ArrayRef<Shuffle>(shuffles_.data() + each.begin, each.end - each.begin), each.shift);
      next += V::kLanes;
    }
  }

 private:
  HWY_INLINE int64_t first_output(int64_t next) const {
    return std::max<int64_t>(std::min(next, width_ - V::kLanes), 0);
  }

  struct Vector {
    int32_t begin, end;  // This is a range of the shuffles.
    int32_t shift;
  };

  // Away from the edges, most filters repeat: a vector's taps are the previous vector's, moved on
  // by one distance. The two then share their shuffles.
  static std::optional<int32_t> shift_from_previous(const AxisFilter& filter, int64_t first) {
    const int32_t* starts = &filter.starts[first];
    const int32_t count = starts[0] - starts[-V::kLanes];
    int differences = count == 0 ? 1 : 0;
    for (int64_t lane = 1; lane <= V::kLanes; ++lane)
      differences |= starts[lane] - starts[lane - V::kLanes] - count;
    if (differences != 0) return std::nullopt;
    const int32_t shift = filter.sources[starts[0]] - filter.sources[starts[0] - count];
    for (int32_t tap = starts[0]; tap < starts[0] + count; ++tap)
      differences |= (filter.sources[tap] - filter.sources[tap - count] - shift) |
                     (filter.weights[tap] != filter.weights[tap - count] ? 1 : 0);
    return differences == 0 && shift >= 0 ? std::optional(shift) : std::nullopt;
  }

  // Each load starts at the earliest tap that is left, and serves every lane whose next tap it
  // holds.
  void add_vector(const AxisFilter& filter, int64_t channels, int64_t first, int64_t last_offset) {
    int32_t taps[V::kLanes] = {}, ends[V::kLanes] = {}, sources[V::kLanes],
            own_channels[V::kLanes] = {};
    const auto source_of = [&](int64_t lane) {
      return taps[lane] < ends[lane]
                 ? static_cast<int32_t>(filter.sources[taps[lane]] * channels + own_channels[lane])
                 : INT32_MAX;
    };
    for (int64_t lane = 0; lane < V::kLanes; ++lane) {
      if (first + lane < width_) {
        const int64_t pixel = channels == 1 ? first + lane : (first + lane) / channels;
        own_channels[lane] = static_cast<int32_t>(first + lane - pixel * channels);
        taps[lane] = filter.starts[pixel];
        ends[lane] = filter.starts[pixel + 1];
      }
      sources[lane] = source_of(lane);
    }
    for (int32_t earliest = 0; (earliest = *std::ranges::min_element(sources)) != INT32_MAX;) {
      Shuffle& shuffle = shuffles_.emplace_back();
      shuffle.offset = static_cast<int32_t>(std::min<int64_t>(earliest, last_offset));
      for (int64_t lane = 0; lane < V::kLanes; ++lane) {
        const bool takes = sources[lane] != INT32_MAX && sources[lane] - shuffle.offset < V::kLanes;
        shuffle.lanes[lane] = takes ? sources[lane] - shuffle.offset : -1;
        if (!takes) continue;
        shuffle.weights[lane] = filter.weights[taps[lane]++];
        sources[lane] = source_of(lane);
      }
    }
  }

  int64_t width_ = 0;
  std::vector<Shuffle> shuffles_;
  std::vector<Vector> vectors_;
};

/// Calls `work(first)` for each vector of a run. The last overlaps the one before it, and a run
/// that is shorter than a vector counts as one.
template <class Work>
HWY_INLINE void for_each_vector(int64_t count, Work work) {
  int64_t i = 0;
  for (; i + V::kLanes <= count; i += V::kLanes) work(i);
  if (i < count) work(std::max<int64_t>(count - V::kLanes, 0));
}

/// Holds a row with room for a vector after it.
class Line {
 public:
  explicit Line(int64_t width) : width_(width), values_(width + V::kLanes) {}

  float* data() { return values_.data(); }

  /// Returns the row, or a copy here if vectors cannot read it where it is.
  HWY_INLINE const float* readable(const float* row) {
    if (width_ >= V::kLanes) return row;
    std::memcpy(data(), row, width_ * sizeof(float));
    return data();
  }
  /// Calls `write(target)` with the row, or with this line if vectors cannot write the row itself.
  template <class Write>
  HWY_INLINE void write_to(float* row, Write write) {
    write(width_ >= V::kLanes ? row : data());
    if (width_ < V::kLanes) std::memcpy(row, data(), width_ * sizeof(float));
  }

 private:
  int64_t width_;
  std::vector<float> values_;
};

/// Identifies a row of the output.
struct OutputRow {
  OutputRow(const FilterWork& work, int64_t index)
      : work(work),
        index(index),
        plane(index / work.out_rows()),
        d(index % work.out_rows() / work.filter.axes[1].outputs()),
        h(index % work.filter.axes[1].outputs()) {}

  HWY_INLINE void advance() {
    ++index;
    if (++h < work.filter.axes[1].outputs()) return;
    h = 0;
    if (++d < work.filter.axes[0].outputs()) return;
    d = 0;
    ++plane;
  }

  /// Calls `visit(d, h, weight)` for each row of the input's plane that this row reads, in order.
  template <class Visit>
  HWY_INLINE void for_each_tap(Visit visit) const {
    const AxisFilter &deep = work.filter.axes[0], &down = work.filter.axes[1];
    for (int32_t i = deep.starts[d]; i < deep.starts[d + 1]; ++i) {
      for (int32_t j = down.starts[h]; j < down.starts[h + 1]; ++j)
        visit(int64_t{deep.sources[i]}, int64_t{down.sources[j]},
              deep.weights[i] * down.weights[j]);
    }
  }

  /// Counts an input row among those of all the planes.
  HWY_INLINE int64_t input_row(int64_t from_d, int64_t from_h) const {
    return plane * work.input_rows() + from_d * work.filter.axes[1].inputs + from_h;
  }

  const FilterWork& work;
  int64_t index, plane, d, h;
};

/// Calls `run(begin, end)` for ranges of the output's rows, in parallel.
inline void for_each_row_range(const FilterWork& work, FunctionRef<void(int64_t, int64_t)> run) {
  const int64_t read = work.input_width() * work.input_rows() / work.out_rows();
  parallel_for(work.planes * work.out_rows(), grain_for(read + work.out_width() + 32), run);
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
