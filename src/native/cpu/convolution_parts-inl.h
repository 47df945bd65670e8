// What the CPU's direct and Winograd convolutions share.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_CONVOLUTION_PARTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CONVOLUTION_PARTS_INL_H
#undef TENON_CONVOLUTION_PARTS_INL_H
#else
#define TENON_CONVOLUTION_PARTS_INL_H
#endif

#include "core/problems/conv_geometry.h"
#include "core/problems/packed_weight.h"
#include "native/cpu/epilogue-inl.h"
#include "native/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

/// Returns the weights as panels of [depth, channels], of which the last may be narrower.
inline Tensor packed_in_panels(const Tensor& weight) {
  const int64_t channels = weight.size(0), depth = weight.numel() / channels;
  const Tensor matrix = weight.permute({0, 2, 3, 1}).reshape({channels, depth});
  const Tensor panels = matrix.new_zeros({round_up(channels, V::kLanes) * depth});
  for (int64_t first = 0; first < channels; first += kPanel) {
    const int64_t count = std::min(kPanel, channels - first);
    panels.as_strided({count, depth}, {1, round_up(count, V::kLanes)}, first * depth)
        .copy_(matrix.narrow(0, first, count));
  }
  return panels;
}

inline Epilogue epilogue_of(const ConvGeometry& g, const ConvTensors& t) {
  const auto data = [](const Tensor& tensor) {
    return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
  };
  return {{data(t.y), g.y[1], data(t.bias), data(t.residual), 1, static_cast<float>(t.alpha)},
          t.activation};
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
