// Convolutions and matrix products, with what their back ends can do on the way out.
#include "program/fusion/segment.h"
#include "program/passes/layers.h"

namespace tenon::program {
namespace {

class Epilogue {
 public:
  Epilogue(const Segmenter& segmenter, Node& first) : segmenter_(segmenter), parts_{&first} {}

  // Adds the next node, if it is this operator and its result is laid out as its input.
  bool take(
      std::string_view name,
      FunctionRef<bool(const Node&)> suits = [](const Node&) { return true; }) {
    Node* next = segmenter_.follower(*parts_.back());
    if (next == nullptr || !next->is(name) || !suits(*next)) return false;
    const Tensor before = segmenter_.meta(*parts_.back()), after = segmenter_.meta(*next);
    if (name != "reshape" && !are_alike(before, after)) return false;
    parts_.push_back(next);
    return true;
  }

  // None if no tensor of the same shape is added next.
  Argument take_residual() {
    Argument residual;
    const bool taken = take("add.Tensor", [&](const Node& sum) {
      residual = sum.arguments[sum.arguments[0].slot == parts_.back()->result() ? 1 : 0];
      const Tensor other = segmenter_.meta(residual);
      return sum["alpha"].is_number(1) && other.defined() && are_alike(other, segmenter_.meta(sum));
    });
    return taken ? residual : Argument();
  }

  const std::vector<Node*>& parts() const { return parts_; }

 private:
  static bool are_alike(const Tensor& a, const Tensor& b) {
    if (a.sizes() != b.sizes() || a.scalar_type() != b.scalar_type()) return false;
    for (int64_t dim = 0; dim < a.dim(); ++dim) {
      if (a.size(dim) > 1 && a.stride(dim) != b.stride(dim)) return false;
    }
    return true;
  }

  const Segmenter& segmenter_;
  std::vector<Node*> parts_;
};

std::shared_ptr<PackedWeight> packed_form(const Segmenter& segmenter, const Argument& weight) {
  return weight.slot != kNoSlot ? segmenter.graph[weight.slot].packed : nullptr;
}

struct Product {
  Argument input, matrix, bias;
  bool transposed = false;
};

std::optional<Product> product_of(const Node& node) {
  if (node.is("linear")) return Product{node["input"], node["weight"], node["bias"], true};
  if (node.is("mm") || node.is("matmul")) return Product{node.arguments[0], node.arguments[1], {}};
  if (node.is("addmm") && node["beta"].is_number(1) && node["alpha"].is_number(1))
    return Product{node["mat1"], node["mat2"], node["self"]};
  return std::nullopt;
}

Activation take_activation(const Segmenter& segmenter, Epilogue& epilogue, ScalarType dtype) {
  if (epilogue.take("relu")) return Activation::kRelu;
  // cuBLASLt has only the tanh form. It is within 5e-4 of the exact one, which bfloat16 cannot see.
  const bool approximates =
      segmenter.switches[kFastGelu] && segmenter.device.is_cuda() && dtype == kBFloat16;
  const auto suits = [&](const Node& gelu) {
    return approximates || *gelu["approximate"].value.get_if<std::string>() == "tanh";
  };
  if (epilogue.take("gelu", suits)) return Activation::kGeluTanh;
  return segmenter.device.is_cpu() && epilogue.take("gelu") ? Activation::kGelu : Activation::kNone;
}

}  // namespace

void segment_convolution(const Segmenter& segmenter, Node& node) {
  if (!segmenter.can_join(node)) return;
  const std::optional<detail::ConvolutionLayer> layer = convolution_layer(node);
  if (!layer) return;
  Epilogue epilogue(segmenter, node);
  const Argument residual = epilogue.take_residual();
  const bool relu = epilogue.take("relu");
  const auto fill = [layer = *layer, relu, packed = packed_form(segmenter, node["weight"])](
                        const Values& a, TensorList results) {
    detail::convolve(layer, a[0].toTensor(), a[1].toTensor(), tensor_or_none(a[2]),
                     tensor_or_none(a[3]), relu, results[0], packed.get());
  };
  const char* backend =
      detail::convolution_backend(*layer, segmenter.meta(node["weight"]), segmenter.device);
  Segmenter::replace(epilogue.parts(),
                     {.name = {}, .fill = fill, .kind = "convolution", .backend = backend},
                     {node["input"], node["weight"], node["bias"], residual});
}

void segment_product(const Segmenter& segmenter, Node& node) {
  const std::optional<Product> product = segmenter.can_join(node) ? product_of(node) : std::nullopt;
  if (!product) return;
  const Tensor out = segmenter.meta(node), matrix = segmenter.meta(product->matrix),
               bias = segmenter.meta(product->bias);
  if (!out.is_floating_point() || !out.is_contiguous() || !matrix.defined() || matrix.dim() != 2 ||
      !(product->bias.is_none() || (bias.defined() && bias.sizes() == IntArrayRef(out.size(-1)))))
    return;
  const std::shared_ptr<PackedWeight> packed = packed_form(segmenter, product->matrix);
  Epilogue epilogue(segmenter, node);
  epilogue.take("reshape");
  const Argument residual = epilogue.take_residual();
  const Activation activation = take_activation(segmenter, epilogue, out.scalar_type());
  const auto fill = [transposed = product->transposed, activation, packed](const Values& a,
                                                                           TensorList results) {
    const Tensor& given = a[1].toTensor();
    detail::multiply(a[0].toTensor(), transposed ? given.t() : given, tensor_or_none(a[2]),
                     tensor_or_none(a[3]), activation, results[0], packed.get());
  };
  Segmenter::replace(epilogue.parts(),
                     {.name = {},
                      .fill = fill,
                      .kind = "product",
                      .backend = detail::product_backend(out.scalar_type(), segmenter.device)},
                     {product->input, product->matrix, product->bias, residual});
}

}  // namespace tenon::program
