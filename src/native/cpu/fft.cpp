// The direct FFT kernel. It gathers as many lines as a vector has lanes, so that the butterflies
// need no shuffles, transforms them in the cache, and scatters them again.
#include "core/parallel.h"
#include "native/dispatch/tensor_spec.h"
#include "native/engines/loop.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/fft.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/butterflies-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Describes one line of a tensor for each lane. If too few are left, the last one repeats. In a
// buffer, each real number of the lines has a vector.
template <class T>
class Lines {
 public:
  using V = Vec<T>;
  static constexpr int64_t kLanes = V::kLanes;

  Lines(const Tensor& tensor, int64_t dim, const Loop& loop, int operand, int64_t first)
      : width_(tensor.is_complex() ? 2 : 1),
        stride_(tensor.stride(dim) * width_),
        count_(tensor.size(dim) * width_) {
    const int64_t lines = std::min(kLanes, loop.numel() - first);
    T* const data = reinterpret_cast<T*>(impl(tensor).data());
    loop.for_each_run(operand, first, lines, [&](const Loop::Run& run) {
      for (int64_t i = 0; i < run.count; ++i)
        starts_[run.place + i * run.spacing] = data + (run.offset + i * run.stride) * width_;
    });
    std::fill(starts_ + lines, starts_ + kLanes, starts_[lines - 1]);
    for (int64_t lane = 0; lane < kLanes; ++lane)
      are_adjacent_ &= starts_[lane] == starts_[0] + lane * width_;
  }

  void load(T* buffer) const { move<true>(buffer, 1); }
  void store(T* buffer, double scale) const { move<false>(buffer, scale); }

 private:
  template <bool kLoads>
  HWY_NOINLINE void move(T* buffer, double scale) const {
    if constexpr (kLanes > 1) {
      if (are_adjacent_) return move_rows<kLoads>(buffer, V(scale));
      if (stride_ == width_ && count_ >= kLanes) return move_squares<kLoads>(buffer, V(scale));
    }
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t offset = width_ == 2 ? i / 2 * stride_ + i % 2 : i * stride_;
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        T &element = starts_[lane][offset], &kept = buffer[i * kLanes + lane];
        kLoads ? kept = element : element = kept * static_cast<T>(scale);
      }
    }
  }

  template <bool kLoads>
  HWY_INLINE void move_rows(T* buffer, V scale) const {
    const typename V::Tag tag;
    T* row = starts_[0];
    for (int64_t i = 0; i < count_; i += width_, row += stride_, buffer += width_ * kLanes) {
      prefetch_to_l2(row + 2 * width_ * kLanes);  // The next lines but one will need this.
      if (width_ == 1) {
        kLoads ? V::load(row).store(buffer) : (V::load(buffer) * scale).store(row);
      } else if (kLoads) {
        V re(0), im(0);
        hn::LoadInterleaved2(tag, row, re.raw, im.raw);
        re.store(buffer);
        im.store(buffer + kLanes);
      } else {
        hn::StoreInterleaved2((V::load(buffer) * scale).raw, (V::load(buffer + kLanes) * scale).raw,
                              tag, row);
      }
    }
  }

  // Each round of unshuffling moves one bit from the lane's number to the vector's.
  static HWY_INLINE void transpose([[maybe_unused]] hn::Vec<typename V::Tag>* square) {
#if HWY_TARGET != HWY_SCALAR
    const typename V::Tag tag;
#pragma GCC unroll 4
    for (int64_t size = 1; size < kLanes; size *= 2) {
      hn::Vec<typename V::Tag> next[kLanes];
#pragma GCC unroll 8
      for (int64_t i = 0; i < kLanes / 2; ++i) {
        next[i] = hn::ConcatEven(tag, square[2 * i + 1], square[2 * i]);
        next[i + kLanes / 2] = hn::ConcatOdd(tag, square[2 * i + 1], square[2 * i]);
      }
#pragma GCC unroll 16
      for (int64_t i = 0; i < kLanes; ++i) square[i] = next[i];
    }
#endif
  }

  // The last square overlaps the one before it.
  template <bool kLoads>
  HWY_INLINE void move_squares(T* buffer, V scale) const {
    for (int64_t next = 0; next < count_; next += kLanes) {
      const int64_t at = std::min(next, count_ - kLanes);
      hn::Vec<typename V::Tag> square[kLanes];
#pragma GCC unroll 16
      for (int64_t i = 0; i < kLanes; ++i)
        square[i] =
            (kLoads ? V::load(starts_[i] + at) : V::load(buffer + (at + i) * kLanes) * scale).raw;
      transpose(square);
#pragma GCC unroll 16
      for (int64_t i = 0; i < kLanes; ++i)
        V(square[i]).store(kLoads ? buffer + (at + i) * kLanes : starts_[i] + at);
    }
  }

  int64_t width_, stride_, count_;  // These count real numbers.
  T* starts_[kLanes];
  bool are_adjacent_ = true;
};

// A real line of even length n is transformed as n / 2 complex points. This step turns their
// spectrum into the first n / 2 + 1 frequencies of the line, or back.
template <class T>
void untangle(Buffer<T> data, int64_t half, bool is_inverse, const Complex<T>* roots) {
  if (!is_inverse) data.set(half, data[0]);
  const Vec<T> factor(is_inverse ? 1 : 0.5);
  for (int64_t k = 0; 2 * k <= half; ++k) {
    const Points<T> a = data[k], b = data[half - k].conjugate(), root(roots[k]);
    const Points<T> sum = (a + b) * factor, difference = (a - b) * factor;
    const Points<T> turned = is_inverse ? Points<T>() - (difference * root.conjugate()).over_i()
                                        : (difference * root).over_i();
    data.set(k, sum + turned);
    data.set(half - k, (sum - turned).conjugate());
  }
}

template <class T>
void transform_tiles(const FftLines& lines, const Loop& loop, const Complex<T>* roots,
                     int64_t begin, int64_t end) {
  using V = Vec<T>;
  const auto& [input, out, dim, n, is_inverse, scale, factors] = lines;
  const bool from_real = !input.is_complex(), to_real = !out.is_complex();
  const bool is_halved = n % 2 == 0 && (to_real || out.size(dim) < n);
  const int64_t points = is_halved ? n / 2 : n;
  // The odd size keeps the two buffers from sharing the sets of the cache.
  const int64_t size = ((points + 1) | 1) * Buffer<T>::kStep;
  const Tensor memory = allocate({{2 * size}, CppTypeToScalarType<T>::value}, kCPU);
  T *const first = memory.data_ptr<T>(), *const second = first + size;
  const Buffer<T> data(first);
  for (int64_t line = begin * V::kLanes; line < end * V::kLanes; line += V::kLanes) {
    Lines<T>(input, dim, loop, 1, line).load(first);
    if (factors.defined()) {
      Lines<T>(factors, dim, loop, 2, line).load(second);
      for (int64_t i = 0; i < n; ++i) data.set(i, data[i] * Buffer<T>(second)[i]);
    }
    for (int64_t i = n; from_real && !is_halved && i-- > 0;)
      data.set(i, {V::load(first + i * V::kLanes), V(0)});
    if (to_real) {
      // The spectrum of a real line has no imaginary part at its ends.
      for (const int64_t i : {int64_t{0}, is_halved ? points : 0}) data.set(i, {data[i].re, V(0)});
      if (is_halved) untangle(data, points, /*is_inverse=*/true, roots);
      for (int64_t i = 1; !is_halved && 2 * i < n; ++i) data.set(n - i, data[i].conjugate());
    }
    T* const result = run_passes(first, second, points, is_inverse, roots, is_halved ? 2 : 1);
    if (from_real && is_halved) untangle(Buffer<T>(result), points, /*is_inverse=*/false, roots);
    for (int64_t i = 0; to_real && !is_halved && i < n; ++i)
      Buffer<T>(result)[i].re.store(result + i * V::kLanes);
    Lines<T>(out, dim, loop, 0, line).store(result, scale);
  }
}

void transform_all(const FftLines& lines, const Loop& loop, const Tensor& roots) {
  visit_dtype<dtype_set(kFloat, kDouble)>(toRealValueType(roots.scalar_type()), [&]<class T>(T) {
    parallel_for(ceil_div(loop.numel(), Vec<T>::kLanes),
                 grain_for(lines.length * Vec<T>::kLanes * 2), [&](int64_t begin, int64_t end) {
                   transform_tiles(lines, loop, roots.data_ptr<Complex<T>>(), begin, end);
                 });
  });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(transform_all);

void transform_lines_cpu(const FftLines& lines, const Tensor& roots) {
  FftLines whole = lines;
  if (lines.factors.defined()) whole.factors = lines.factors.expand(lines.input.sizes());
  // Neighbouring lanes should be neighbours in whichever tensor has no dense lines.
  const Tensor& guide = lines.input.stride(lines.dim) == 1 ? lines.out : lines.input;
  Shape others;
  for (const int64_t dim : stride_order(guide.sizes(), ArrayRef<IntArrayRef>(guide.strides()))) {
    if (dim != lines.dim) others.push_back(dim);
  }
  const Loop loop({&whole.out, &whole.input, whole.factors.defined() ? &whole.factors : nullptr},
                  guide.sizes(), others);
  HWY_DYNAMIC_DISPATCH(transform_all)(whole, loop, roots);
}

}  // namespace tenon::native
#endif
