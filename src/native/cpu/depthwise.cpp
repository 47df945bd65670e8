// Each plane is copied into a frame of zeros. A tap is then a fixed distance in that copy, so the
// whole plane is one run of vectors, whatever its width.
#include <vector>

#include "core/parallel.h"
#include "core/tensor_impl.h"
#include "native/engines/cpu_depthwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
constexpr int kVectors = 8;

void convolve_planes(const ConvGeometry& g, const ConvTensors& t, int64_t begin, int64_t end) {
  // A 1-d convolution has one row.
  const bool has_rows = g.stride.size() == 2;
  const int64_t height = has_rows ? g.x[2] : 1, width = g.x.back(),
                out_height = has_rows ? g.y[2] : 1, out_width = g.y.back();
  const int64_t top = has_rows ? g.padding[0] : 0, left = g.padding.back(),
                pitch = width + 2 * left;
  std::vector<int64_t> taps;
  for (int64_t row = 0; row < (has_rows ? g.w[2] : 1); ++row) {
    for (int64_t column = 0; column < g.w.back(); ++column)
      taps.push_back(row * g.dilation[0] * pitch + column * g.dilation.back());
  }
  const int64_t count = round_up(out_height * pitch, kVectors * V::kLanes);
  std::vector<float> framed(std::max(count + taps.back(), (height + 2 * top) * pitch)),
      results(count);
  for (int64_t plane = begin; plane < end; ++plane) {
    const float* source = t.x.data_ptr<float>() + plane * height * width;
    for (int64_t row = 0; row < height; ++row)
      std::copy_n(source + row * width, width, &framed[(top + row) * pitch + left]);
    const int64_t channel = plane % g.groups;
    const float* weights = t.w.data_ptr<float>() + channel * std::ssize(taps);
    const V bias(t.bias.defined() ? t.bias.data_ptr<float>()[channel] : 0);
    float* target = t.y.data_ptr<float>() + plane * out_height * out_width;
    for (int64_t first = 0; first < count; first += kVectors * V::kLanes) {
      hn::Vec<V::Tag> sums[kVectors];
      for (auto& sum : sums) sum = bias.raw;
      for (size_t tap = 0; tap < taps.size(); ++tap) {
        const auto weight = hn::Set(V::Tag(), weights[tap]);
        for (int i = 0; i < kVectors; ++i)
          sums[i] =
              hn::MulAdd(V::load(&framed[first + taps[tap] + i * V::kLanes]).raw, weight, sums[i]);
      }
      for (int i = 0; i < kVectors; ++i) {
        prefetch(source + height * width + first + i * V::kLanes);
        prefetch(target + first + i * V::kLanes);
        V(sums[i]).store(&results[first + i * V::kLanes]);
      }
    }
    for (int64_t row = 0; row < out_height; ++row)
      std::copy_n(&results[row * pitch], out_width, target + row * out_width);
  }
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(convolve_planes);

bool suits_depthwise_planes(const ConvGeometry& g) {
  const bool is_depthwise = g.groups > 1 && g.w[1] == 1 && g.w[0] == g.groups;
  if (!is_depthwise || g.channels_last || g.dtype != kFloat || g.stride.size() > 2 ||
      product(g.stride) > 1)
    return false;
  // In a small plane or a wide frame, most lanes would compute results that are dropped.
  const int64_t pitch = g.x.back() + 2 * g.padding.back();
  return product(IntArrayRef(g.y).slice(2)) >= 144 && pitch <= 2 * g.y.back();
}

void depthwise_planes_cpu(const ConvGeometry& g, const ConvTensors& tensors) {
  const int64_t planes = g.y[0] * g.y[1];
  parallel_for(planes, grain_for(product(g.y) / planes * (1 + product(g.w) / g.groups / 4)),
               [&](int64_t begin, int64_t end) {
                 HWY_DYNAMIC_DISPATCH(convolve_planes)(g, tensors, begin, end);
               });
}

}  // namespace tenon::native
#endif
