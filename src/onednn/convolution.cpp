#include <bit>

#include "onednn/operations.h"
#include "onednn/primitive.h"

namespace tenon::onednn {
namespace {

using Dims = dnnl::memory::dims;

Dims dims_of(IntArrayRef values) { return {values.begin(), values.end()}; }

class Planner {
 public:
  explicit Planner(const ConvGeometry& g)
      : g_(g),
        type_(data_type(g.dtype)),
        stride_(dims_of(g.stride)),
        padding_(dims_of(g.padding)),
        gaps_(dims_of(g.dilation)) {
    for (auto& gap : gaps_) --gap;
    Shape sizes = g.w, strides = g.strides_of(g.w);
    if (g.groups > 1) {
      sizes[0] /= g.groups;
      strides.insert(0, sizes[0] * strides[0]);
      sizes.insert(0, g.groups);
    }
    given_w_ = {dims_of(sizes), type_, dims_of(strides)};
    w_ = {dims_of(sizes), type_, Format::any};
  }

  Plan forward(const ConvTensors& t) const {
    Epilogue epilogue;
    epilogue.accumulate(t.residual.defined() ? t.alpha : 0);
    epilogue.activate(t.activation);
    const Descriptor bias =
        t.bias.defined() ? Descriptor({g_.y[1]}, data_type(kFloat), Format::a) : Descriptor();
    Plan plan{choose<dnnl::convolution_forward>(
                  epilogue, std::tuple(), dnnl::prop_kind::forward_inference, kDirect, wanted(g_.x),
                  w_, bias, wanted(g_.y), stride_, gaps_, padding_, padding_),
              {{DNNL_ARG_SRC, given(g_.x)},
               {DNNL_ARG_WEIGHTS, given_w_},
               {DNNL_ARG_DST, given(g_.y),
                t.residual.defined() ? Operand::kUpdated : Operand::kWritten}}};
    if (t.bias.defined()) plan.operands.push_back({DNNL_ARG_BIAS, {{g_.y[1]}, type_, Format::a}});
    return plan;
  }

  Plan backward_data() const {
    return {backward<dnnl::convolution_backward_data>(),
            {{DNNL_ARG_DIFF_SRC, given(g_.x), Operand::kWritten},
             {DNNL_ARG_WEIGHTS, given_w_},
             {DNNL_ARG_DIFF_DST, given(g_.y)}}};
  }

  Plan backward_weight() const {
    return {backward<dnnl::convolution_backward_weights>(),
            {{DNNL_ARG_SRC, given(g_.x)},
             {DNNL_ARG_DIFF_WEIGHTS, given_w_, Operand::kWritten},
             {DNNL_ARG_DIFF_DST, given(g_.y)}}};
  }

 private:
  static constexpr dnnl::algorithm kDirect = dnnl::algorithm::convolution_direct;

  template <class Pass>
  dnnl::primitive_desc_base backward() const {
    const auto hint = choose<dnnl::convolution_forward>(
        {}, std::tuple(), dnnl::prop_kind::forward_training, kDirect, wanted(g_.x), w_,
        wanted(g_.y), stride_, gaps_, padding_, padding_);
    return choose<Pass>({}, std::tuple(hint), kDirect, wanted(g_.x), w_, wanted(g_.y), stride_,
                        gaps_, padding_, padding_);
  }

  Format format() const {
    constexpr Format kFormats[2][3] = {{Format::ncw, Format::nchw, Format::ncdhw},
                                       {Format::nwc, Format::nhwc, Format::ndhwc}};
    return kFormats[g_.channels_last ? 1 : 0][stride_.size() - 1];
  }
  Descriptor given(IntArrayRef sizes) const { return {dims_of(sizes), type_, format()}; }
  // The fast kernels read channels-last tensors directly. For any other format, oneDNN chooses a
  // layout with blocked channels.
  Descriptor wanted(IntArrayRef sizes) const {
    return {dims_of(sizes), type_, g_.channels_last ? format() : Format::any};
  }

  const ConvGeometry& g_;
  dnnl::memory::data_type type_;
  Dims stride_, padding_;
  Dims gaps_;  // oneDNN counts dilation from 0, as the gap between two taps.
  Descriptor given_w_, w_;
};

}  // namespace

bool run_convolution(const ConvGeometry& g, ConvPass pass, const ConvTensors& t) {
  CacheKey key{static_cast<int64_t>(pass),        static_cast<int64_t>(g.dtype),
               g.channels_last ? 1 : 0,           t.bias.defined() ? 1 : 0,
               t.residual.defined() ? 1 : 0,      std::bit_cast<int64_t>(t.alpha),
               static_cast<int64_t>(t.activation)};
  for (const Shape* part : {&g.x, &g.w, &g.y, &g.stride, &g.padding, &g.dilation})
    key.append(*part);
  const auto plan = [&] {
    const Planner planner(g);
    switch (pass) {
      case ConvPass::kBackwardData: return planner.backward_data();
      case ConvPass::kBackwardWeight: return planner.backward_weight();
      case ConvPass::kForward: break;
    }
    return planner.forward(t);
  };
  if (t.residual.defined()) t.y.copy_(t.residual);
  return run(key, plan,
             {t.x.data_ptr(), t.w.data_ptr(), t.y.data_ptr(),
              t.bias.defined() ? t.bias.data_ptr() : nullptr},
             t.packed);
}

}  // namespace tenon::onednn
