// Finishing a block of a product's or a convolution's sums while it is in the cache.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_EPILOGUE_INL_H
#undef TENON_EPILOGUE_INL_H
#else
#define TENON_EPILOGUE_INL_H
#endif

#include "native/cpu/formula_code.h"
#include "native/cpu/vector_math-inl.h"
#include "native/engines/activation.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

/// Computes out = activation(alpha * sums + bias + beta * addend). The result and the addend have
/// the same strides.
class Epilogue {
 public:
  struct Terms {
    float* out;
    int64_t stride;
    const float *bias, *addend;  ///< Either may be null.
    float alpha, beta;
  };

  Epilogue(const Terms& terms, Activation activation)
      : t_(terms), rectifies_(activation == Activation::kRelu) {
    if (activation != Activation::kNone && !rectifies_)
      activate_ = block_function(formula_of(activation), kFloat);
  }

  /// Describes one matrix of a batched product.
  Epilogue(const Gemm& g, int64_t batch)
      : Epilogue({.out = static_cast<float*>(g.d.data) + batch * g.d.batch_stride,
                  .stride = g.d.leading,
                  .bias = static_cast<const float*>(g.bias),
                  .addend = g.beta == 0 ? nullptr
                                        : static_cast<const float*>(
                                              g.addend != nullptr ? g.addend : g.d.data) +
                                              batch * g.d.batch_stride,
                  .alpha = static_cast<float>(g.alpha),
                  .beta = static_cast<float>(g.beta)},
                 g.activation) {}

  /// The block's rows are `pitch` apart, which is a multiple of the lanes. It is overwritten.
  HWY_NOINLINE void apply(float* sums, int64_t pitch, int64_t top, int64_t rows, int64_t left,
                          int64_t columns) const {
    const Terms t = t_;
    const int64_t start = top * t.stride + left, whole = columns / V::kLanes * V::kLanes;
    const bool is_last = activate_ == nullptr, rectifies = rectifies_;
    for (int64_t row = 0; row < rows; ++row) {
      float* const line = sums + row * pitch;
      const int64_t at = start + row * t.stride;
      float* const target = is_last ? t.out + at : line;
      const auto finish = [&](int64_t i, auto load) HWY_ATTR {
        V value = V::load(line + i) * V(t.alpha);
        if (t.bias != nullptr) value = value + load(t.bias + left + i);
        if (t.addend != nullptr) value = value + load(t.addend + at + i) * V(t.beta);
        return rectifies ? where(value < V(0), V(0), value) : value;
      };
      for (int64_t i = 0; i < whole; i += V::kLanes)
        finish(i, [](const float* from) HWY_ATTR { return V::load(from); }).store(target + i);
      if (whole == columns) continue;
      const auto load_rest = [&](const float* from)
                                 HWY_ATTR { return load_first(from, columns - whole); };
      store_first(finish(whole, load_rest), target + whole, columns - whole);
    }
    if (is_last) return;
    const void* const operand = sums;
    activate_(&operand, 0, sums, rows * pitch, sums);
    for (int64_t row = 0; row < rows; ++row) {
      const float* const line = sums + row * pitch;
      float* const target = t.out + start + row * t.stride;
      for (int64_t i = 0; i < whole; i += V::kLanes) V::load(line + i).store(target + i);
      if (whole < columns) store_first(V::load(line + whole), target + whole, columns - whole);
    }
  }

  /// Starts to fetch what apply() will touch.
  HWY_INLINE void prefetch_block(int64_t top, int64_t rows, int64_t left, int64_t columns) const {
    for (int64_t row = top; row < top + rows; ++row) {
      for (int64_t i = row * t_.stride + left; i < row * t_.stride + left + columns; i += 16) {
        prefetch(t_.out + i);
        if (t_.addend != nullptr) prefetch(t_.addend + i);
      }
    }
  }

 private:
  using V = Vec<float>;

  Terms t_;
  bool rectifies_;
  BlockFunction activate_ = nullptr;
};

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
