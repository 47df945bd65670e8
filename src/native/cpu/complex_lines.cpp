// Products and conjugates of complex numbers that lie in dense lines. They do too little arithmetic
// to pay for a kernel program's passes over the separate parts.
#include <cstring>

#include "core/parallel.h"
#include "native/engines/expression.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/complex_lines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Each of the three lines has a sign for its imaginary parts. A null `right` stands for ones.
template <class T>
void multiply(T* out, const T* left, const T* right, const bool* conjugated, int64_t count) {
  const hn::ScalableTag<T> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const auto sign = [&](int line)
                        HWY_ATTR { return conjugated[line] ? hn::SignBit(tag) : hn::Zero(tag); };
  const auto out_sign = sign(0), left_sign = sign(1), right_sign = sign(2);
  const auto step = [&](T* to, const T* first, const T* second) HWY_ATTR {
    hn::Vec<decltype(tag)> a, b, c, d;
    hn::LoadInterleaved2(tag, first, a, b);
    b = hn::Xor(b, left_sign);
    if (right == nullptr) return hn::StoreInterleaved2(a, hn::Xor(b, out_sign), tag, to);
    hn::LoadInterleaved2(tag, second, c, d);
    d = hn::Xor(d, right_sign);
    hn::StoreInterleaved2(hn::MulSub(a, c, hn::Mul(b, d)),
                          hn::Xor(hn::MulAdd(a, d, hn::Mul(b, c)), out_sign), tag, to);
  };
  const T* other = right != nullptr ? right : left;
  int64_t at = 0;
  for (; at + 2 * lanes <= 2 * count; at += 2 * lanes) step(out + at, left + at, other + at);
  if (const size_t bytes = (2 * count - at) * sizeof(T)) {
    T rest[2][2 * hn::MaxLanes(tag)] = {};
    std::memcpy(rest[0], left + at, bytes);
    std::memcpy(rest[1], other + at, bytes);
    step(rest[0], rest[0], rest[1]);
    std::memcpy(out + at, rest[0], bytes);
  }
}

void multiply_line(ScalarType dtype, char* const* lines, const bool* conjugated, int64_t count) {
  const auto as = [&]<class T>(T) {
    multiply(reinterpret_cast<T*>(lines[0]), reinterpret_cast<const T*>(lines[1]),
             reinterpret_cast<const T*>(lines[2]), conjugated, count);
  };
  dtype == kComplexFloat ? as(float{}) : as(double{});
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(multiply_line);

bool try_complex_product_cpu(const Expression& expression, const Tensor& out) {
  constexpr int64_t kShortestLine = 16;
  const Loop loop = expression.loop_over(out);
  SmallVector<const Tensor*, 3> tensors{&out};
  for (const Expression::Input& input : expression.inputs()) tensors.push_back(input.tensor);
  bool conjugated[3] = {};
  for (int i = 0; i < std::ssize(tensors); ++i) {
    if (tensors[i] == nullptr || tensors[i]->scalar_type() != expression.dtype() ||
        loop.stride(i, 0) != 1 || loop.size(0) < kShortestLine)
      return false;
    conjugated[i] = tensors[i]->is_conj();
  }
  parallel_for(loop.numel(), kGrain / 2, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t count = std::min(end - begin, loop.size(0) - begin % loop.size(0));
      char* lines[3] = {};
      for (int i = 0; i < std::ssize(tensors); ++i)
        lines[i] = impl(*tensors[i]).data() + loop.offset(i, begin) * out.element_size();
      HWY_DYNAMIC_DISPATCH(multiply_line)(expression.dtype(), lines, conjugated, count);
      begin += count;
    }
  });
  return true;
}

}  // namespace tenon::native
#endif
