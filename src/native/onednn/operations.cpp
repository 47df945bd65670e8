// Convolutions and matrix products through oneDNN, and the version of the loaded oneDNN.
#include "Config.h"
#include "native/engines/onednn_wrappers.h"
#include "native/engines/versions.h"

#if !TENON_ONEDNN_ENABLED()

namespace tenon::native {

std::string onednn_version() { return {}; }
bool onednn_takes(ScalarType) { return false; }
bool try_onednn_convolution(const ConvGeometry&, ConvPass, const ConvTensors&) { return false; }
bool try_onednn_gemm(const Gemm&) { return false; }
bool onednn_takes_integers() { return false; }
bool try_onednn_integer_layer(const IntegerLayer&) { return false; }

}  // namespace tenon::native

#else

#include <tenon/context.h>
#include <tenon/functions.h>

#include "core/dtypes.h"
#include "onednn/operations.h"

namespace tenon::native {
namespace {

bool is_emulated(ScalarType dtype) {
  return dtype == kBFloat16 && !onednn::has_bfloat16_instructions();
}

Tensor& result_of(ConvPass pass, ConvTensors& tensors) {
  switch (pass) {
    case ConvPass::kBackwardData: return tensors.x;
    case ConvPass::kBackwardWeight: return tensors.w;
    case ConvPass::kForward: break;
  }
  return tensors.y;
}

// Runs a bfloat16 convolution in float32, and narrows the result once.
bool run_widened(ConvGeometry geometry, ConvPass pass, const ConvTensors& tensors) {
  geometry.dtype = kFloat;
  ConvTensors wide = tensors;
  Tensor& result = result_of(pass, wide);
  const Tensor out = result;
  for (Tensor* tensor : {&wide.x, &wide.w, &wide.y, &wide.bias, &wide.residual}) {
    if (!tensor->defined()) continue;
    const Tensor copy = tensor->new_empty_strided(tensor->sizes(), tensor->strides(), kFloat);
    if (tensor != &result) copy.copy_(*tensor);
    *tensor = copy;
  }
  if (!onednn::run_convolution(geometry, pass, wide)) return false;
  out.copy_(result);
  return true;
}

}  // namespace

std::string onednn_version() { return onednn::loaded_version(); }

bool onednn_takes(ScalarType dtype) {
  return (dtype == kFloat || dtype == kBFloat16) && globalContext().userEnabledMkldnn();
}

// Some of oneDNN's kernels keep byte offsets in 32 bits.
constexpr int64_t kMostElements = INT32_MAX / 4;

bool try_onednn_convolution(const ConvGeometry& geometry, ConvPass pass,
                            const ConvTensors& tensors) {
  const int64_t elements = std::max(product(geometry.x), product(geometry.y));
  if (elements / geometry.x[0] > kMostElements || elements > INT32_MAX) return false;
  if (is_emulated(geometry.dtype)) return run_widened(geometry, pass, tensors);
  return onednn::run_convolution(geometry, pass, tensors);
}

bool try_onednn_gemm(const Gemm& gemm) {
  if (is_emulated(gemm.dtype)) return false;  // The caller then retries in float32.
  const auto fits = [](const Matrix& matrix, int64_t rows, int64_t columns) {
    return matrix.leading * (matrix.transposed ? columns : rows) <= kMostElements;
  };
  const bool small_enough =
      fits(gemm.a, gemm.m, gemm.k) && fits(gemm.b, gemm.k, gemm.n) && fits(gemm.d, gemm.m, gemm.n);
  // oneDNN adds the bias before it scales, so alpha would scale the bias too.
  const bool scales_bias = gemm.bias != nullptr && gemm.alpha != 1;
  return small_enough && !scales_bias && onednn::run_gemm(gemm);
}

bool onednn_takes_integers() { return globalContext().userEnabledMkldnn() && onednn::has_vnni(); }

bool try_onednn_integer_layer(const IntegerLayer& given) {
  const ScalarType dtype = given.out.scalar_type();
  if (std::max({given.out.numel(), given.input.numel(), given.weight.numel()}) > kMostElements ||
      !contains(dtype_set(kFloat, kInt, kChar, kByte), dtype) ||
      (given.addend.defined() && dtype != kFloat && given.addend.scalar_type() != dtype))
    return false;
  IntegerLayer layer = given;
  if (!layer.weight.t().is_contiguous() || layer.geometry != nullptr)
    layer.weight = layer.weight.contiguous();
  if (!layer.weight.is_same(given.weight)) layer.packed = nullptr;
  ConvGeometry padded;
  // oneDNN pads with 0.
  if (layer.geometry != nullptr && layer.padding_value != 0 &&
      layer.geometry->padding != Shape{0, 0}) {
    padded = *layer.geometry;
    const int64_t down = padded.padding[0], across = padded.padding[1];
    layer.input = constant_pad_nd(layer.input, {across, across, down, down}, layer.padding_value)
                      .contiguous(MemoryFormat::ChannelsLast);
    padded.x = layer.input.sizes();
    padded.padding = {0, 0};
    layer.geometry = &padded;
  }
  if (layer.addend.defined()) layer.out.copy_(layer.addend);
  return onednn::run_integer_layer(layer);
}

}  // namespace tenon::native

#endif
