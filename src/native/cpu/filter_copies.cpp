// A separable filter with one tap for each output, which pads or resizes by copying.
#include "native/engines/separable.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/filter_copies.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/shuffles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Copies one row through the filter along W.
class RowCopier {
 public:
  explicit RowCopier(const FilterWork& work) {
    const AxisFilter& filter = work.filter.axes[2];
    const int64_t pixel = work.channels * work.itemsize;
    for (int64_t x = 0; x < filter.outputs(); ++x) {
      if (x > 0 && filter.sources[x] == filter.sources[x - 1] + 1) {
        runs_.back().bytes += pixel;
      } else {
        runs_.push_back({filter.sources[x] * pixel, pixel});
      }
    }
    constexpr int64_t kLongRun = 128;
    shuffles_words_ = V::kLanes > 1 && pixel % 4 == 0 && pixel < 4 * V::kLanes &&
                      std::min(filter.inputs, filter.outputs()) * pixel >= 4 * V::kLanes &&
                      filter.outputs() * pixel < kLongRun * std::ssize(runs_);
    if (shuffles_words_) shuffles_ = RowShuffles(filter, pixel / 4);
  }

  void apply(const char* row, char* out) const {
    if (shuffles_words_) {
      return shuffles_.for_each_vector([&](int64_t first, ArrayRef<Shuffle> shuffles,
                                           int64_t shift) HWY_ATTR {
        V words(0);
        for (const Shuffle& each : shuffles)
          words =
              where(each.takers(), each.read(reinterpret_cast<const float*>(row) + shift), words);
        prefetch(out + 4 * (first + kAhead));
        words.store(reinterpret_cast<float*>(out) + first);
      });
    }
    for (const Run& run : runs_) {
      // A copy of a constant size is one instruction rather than a call.
      switch (run.bytes) {
        case 1: std::memcpy(out, row + run.source, 1); break;
        case 2: std::memcpy(out, row + run.source, 2); break;
        case 4: std::memcpy(out, row + run.source, 4); break;
        default: std::memcpy(out, row + run.source, run.bytes);
      }
      out += run.bytes;
    }
  }

 private:
  struct Run {
    int64_t source, bytes;
  };

  std::vector<Run> runs_;
  bool shuffles_words_;  // The runs are short, and the pixels are a few 4-byte words.
  RowShuffles shuffles_;
};

void copy_taps(const FilterWork& work) {
  const RowCopier across(work);
  const int64_t input_bytes = work.input_width() * work.itemsize,
                out_bytes = work.out_width() * work.itemsize;
  for_each_row_range(work, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (OutputRow at(work, begin); at.index < end; at.advance()) {
      const int64_t row =
          at.input_row(work.filter.axes[0].sources[at.d], work.filter.axes[1].sources[at.h]);
      across.apply(static_cast<const char*>(work.input) + row * input_bytes,
                   static_cast<char*>(work.out) + at.index * out_bytes);
    }
  });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(copy_taps);

void copy_taps_cpu(const FilterWork& work) { HWY_DYNAMIC_DISPATCH(copy_taps)(work); }

}  // namespace tenon::native
#endif
