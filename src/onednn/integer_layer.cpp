#include "onednn/operations.h"
#include "onednn/primitive.h"

namespace tenon::onednn {
namespace {

using Dims = dnnl::memory::dims;

Dims dims_of(IntArrayRef values) { return {values.begin(), values.end()}; }

Epilogue epilogue_of(const IntegerLayer& layer, int weight_mask) {
  Epilogue epilogue;
  if (layer.factors.defined())
    epilogue.scale_channels(
        {layer.factors.data_ptr<float>(), static_cast<size_t>(layer.factors.numel())}, weight_mask);
  epilogue.accumulate(layer.addend.defined() ? layer.addend_factor : 0);
  epilogue.activate(layer.activation);
  if (layer.quantization) epilogue.quantize(*layer.quantization, layer.out.scalar_type());
  return epilogue;
}

Plan plan_of(const IntegerLayer& layer, dnnl::primitive_desc_base choice, const Descriptor& input,
             const Descriptor& weight, const Descriptor& out, const Descriptor& bias) {
  Plan plan{std::move(choice),
            {{DNNL_ARG_SRC, input},
             {DNNL_ARG_WEIGHTS, weight},
             {DNNL_ARG_DST, out, layer.addend.defined() ? Operand::kUpdated : Operand::kWritten}}};
  if (!layer.factors.defined()) return plan;
  plan.operands.push_back({DNNL_ARG_BIAS, bias});
  if (Epilogue::kFactorsArgument != 0)
    plan.operands.push_back(
        {Epilogue::kFactorsArgument, {{layer.factors.numel()}, data_type(kFloat), Format::a}});
  return plan;
}

Plan linear_plan(const IntegerLayer& layer) {
  const int64_t n = layer.weight.size(0), k = layer.weight.size(1);
  const Descriptor input(dims_of(layer.input.sizes()), data_type(layer.input.scalar_type()),
                         Format::ab),
      out(dims_of(layer.out.sizes()), data_type(layer.out.scalar_type()), Format::ab),
      weight({k, n}, data_type(kChar), layer.weight.is_contiguous() ? Format::ba : Format::ab);
  const Descriptor wanted =
      layer.packed != nullptr ? Descriptor({k, n}, data_type(kChar), Format::any) : weight;
  const Descriptor bias =
      layer.factors.defined() ? Descriptor({1, n}, data_type(kFloat), Format::ab) : Descriptor();
  return plan_of(
      layer,
      choose<dnnl::matmul>(epilogue_of(layer, 1 << 1), std::tuple(), input, wanted, bias, out),
      input, weight, out, bias);
}

Plan convolution_plan(const IntegerLayer& layer) {
  const ConvGeometry& g = *layer.geometry;
  Shape sizes = g.w, strides = dense_strides(g.w, channels_last_order(4));
  if (g.groups > 1) {
    sizes[0] /= g.groups;
    strides.insert(0, sizes[0] * strides[0]);
    sizes.insert(0, g.groups);
  }
  const Descriptor input(dims_of(g.x), data_type(layer.input.scalar_type()), Format::nhwc),
      out(dims_of(g.y), data_type(layer.out.scalar_type()), Format::nhwc),
      bias({g.y[1]}, data_type(kFloat), Format::a);
  const Dims padding = dims_of(g.padding), gaps{g.dilation[0] - 1, g.dilation[1] - 1};
  return plan_of(layer,
                 choose<dnnl::convolution_forward>(
                     epilogue_of(layer, g.groups > 1 ? 3 : 1), std::tuple(),
                     dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, input,
                     Descriptor(dims_of(sizes), data_type(kChar), Format::any), bias, out,
                     dims_of(g.stride), gaps, padding, padding),
                 input, {dims_of(sizes), data_type(kChar), dims_of(strides)}, out, bias);
}

}  // namespace

bool run_integer_layer(const IntegerLayer& layer) {
  constexpr int64_t kIntegerKey = -2;  // See run_gemm().
  CacheKey key{kIntegerKey, layer.identity, static_cast<int64_t>(layer.input.scalar_type()),
               layer.weight.is_contiguous() ? 1 : 0};
  key.append(layer.input.sizes());
  key.append(layer.weight.sizes());
  const Tensor bias = Epilogue::kScalesTheBias && layer.factors.defined()
                          ? layer.shifts.div(layer.factors)
                          : layer.shifts;
  const auto address = [](const Tensor& tensor) {
    return tensor.defined() ? tensor.data_ptr() : nullptr;
  };
  return run(
      key, [&] { return layer.geometry != nullptr ? convolution_plan(layer) : linear_plan(layer); },
      {address(layer.input), address(layer.weight), address(layer.out), address(bias),
       address(layer.factors)},
      layer.packed);
}

}  // namespace tenon::onednn
