// conv1d to conv3d and their transposes. Unlike `convolution`, they have a fixed rank, take an
// input without a batch, and may name their padding.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/layer_arguments.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::native {
namespace {

Tensor convolve(int64_t spatial, const Tensor& input, const Tensor& weight, const Tensor& bias,
                const ConvArguments& arguments) {
  TENON_CHECK(input.dim() == spatial + 1 || input.dim() == spatial + 2,
              "expected an input of {} or {} dimensions, got shape {}", spatial + 1, spatial + 2,
              input.sizes());
  TENON_CHECK(weight.dim() == spatial + 2, "expected a weight of {} dimensions, got shape {}",
              spatial + 2, weight.sizes());
  if (input.dim() == spatial + 1)
    return convolve(spatial, input.unsqueeze(0), weight, bias, arguments).squeeze(0);
  return tenon::convolution(input, weight, bias, arguments.stride, arguments.padding,
                            arguments.dilation, arguments.transposed, arguments.output_padding,
                            arguments.groups);
}

Tensor convolve_padded(int64_t spatial, const Tensor& input, const Tensor& weight,
                       const Tensor& bias, IntArrayRef stride, std::string_view padding,
                       IntArrayRef dilation, int64_t groups) {
  TENON_CHECK(padding == "valid" || padding == "same",
              R"(expected padding to be "valid" or "same", got "{}")", padding);
  Shape amounts(spatial, 0);
  Shape extra_at_end(2 * spatial, 0);  // An odd total needs one more element of padding.
  if (padding == "same" && weight.dim() == spatial + 2 && input.dim() > spatial) {
    TENON_CHECK(product(per_dimension(stride, spatial, "stride", 1)) == 1,
                R"(expected a stride of 1 with "same" padding, got {})", stride);
    const Shape dilations = per_dimension(dilation, spatial, "dilation", 1);
    for (int64_t i = 0; i < spatial; ++i) {
      const int64_t total = dilations[i] * std::max<int64_t>(weight.size(2 + i) - 1, 0);
      amounts[i] = total / 2;
      extra_at_end[2 * (spatial - i) - 1] = total % 2;
    }
  }
  const bool is_symmetric =
      std::find(extra_at_end.begin(), extra_at_end.end(), 1) == extra_at_end.end();
  return convolve(spatial, is_symmetric ? input : tenon::constant_pad_nd(input, extra_at_end),
                  weight, bias, {stride, amounts, dilation, groups});
}

}  // namespace

#define TENON_CONV_LAYERS(n)                                                                       \
  Tensor conv##n##d(const Tensor& input, const Tensor& weight, const Tensor& bias,                 \
                    IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,                 \
                    int64_t groups) {                                                              \
    return convolve(n, input, weight, bias, {stride, padding, dilation, groups});                  \
  }                                                                                                \
  Tensor conv##n##d(const Tensor& input, const Tensor& weight, const Tensor& bias,                 \
                    IntArrayRef stride, std::string_view padding, IntArrayRef dilation,            \
                    int64_t groups) {                                                              \
    return convolve_padded(n, input, weight, bias, stride, padding, dilation, groups);             \
  }                                                                                                \
  Tensor conv_transpose##n##d(const Tensor& input, const Tensor& weight, const Tensor& bias,       \
                              IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding, \
                              int64_t groups, IntArrayRef dilation) {                              \
    return convolve(n, input, weight, bias,                                                        \
                    {stride, padding, dilation, groups, true, output_padding});                    \
  }

TENON_CONV_LAYERS(1)
TENON_CONV_LAYERS(2)
TENON_CONV_LAYERS(3)

}  // namespace tenon::native
