// Convolutions and GEMMs, with the operators that their back ends can run as an epilogue.
#include <set>
#include <utility>

#include "core/shape.h"
#include "program/fusion/epilogue.h"
#include "program/passes/convolution_settings.h"

namespace tenon::program {
namespace {

std::shared_ptr<PackedWeight> packed_form(const Fuser& fuser, const Argument& weight) {
  return weight.id != kNoVariable ? fuser.graph[weight.id].packed : nullptr;
}

struct Product {
  Argument input, matrix, bias;
  bool transposed = false;
};

std::optional<Product> product_of(const Node& node) {
  if (node.is_linear()) return Product{node["input"], node["weight"], node["bias"], true};
  if (node.is(Op::mm) || node.is(Op::matmul))
    return Product{node.arguments[0], node.arguments[1], {}};
  if (node.is(Op::addmm) && node["beta"].is_number(1) && node["alpha"].is_number(1))
    return Product{node["mat1"], node["mat2"], node["self"]};
  return std::nullopt;
}

Activation take_activation(const Fuser& fuser, Epilogue& epilogue, ScalarType dtype) {
  if (epilogue.take(Op::relu)) return Activation::kRelu;
  // cuBLASLt has only the tanh form. It is within 5e-4 of the exact one, which bfloat16 cannot see.
  const bool approximates =
      fuser.switches[kFastGelu] && fuser.device.is_cuda() && dtype == kBFloat16;
  const auto suits = [&](const Node& gelu) {
    return approximates || gelu_form(gelu) == Activation::kGeluTanh;
  };
  if (epilogue.take(Op::gelu, suits)) return Activation::kGeluTanh;
  return fuser.device.is_cpu() && epilogue.take(Op::gelu) ? Activation::kGelu : Activation::kNone;
}

std::optional<Activation> gate_activation(const Node& node) {
  if (node.is(Op::silu)) return Activation::kSilu;
  return node.is(Op::gelu) ? std::optional(gelu_form(node)) : std::nullopt;
}

// Whether a view shows the left or the right half of each row of `whole`, in order.
bool is_half_of(const Tensor& view, const Tensor& whole, int64_t side) {
  const int64_t width = whole.size(-1) / 2;
  if (!view.defined() || !view.is_alias_of(whole) || 2 * view.numel() != whole.numel() ||
      view.size(-1) != width)
    return false;
  const Tensor rows = view.reshape({-1, width});
  return rows.is_alias_of(whole) && rows.storage_offset() == side * width &&
         same_strides(rows.sizes(), rows.strides(), {2 * width, 1});
}

// If only activation(left half) * right half reads a product, this adds those nodes to `parts`.
std::optional<Activation> take_gate(const Fuser& fuser, std::vector<Node*>& parts) {
  Graph& graph = fuser.graph;
  const Node& product = *parts.back();
  std::set<int> views, others;
  for (std::vector<VariableId> open{product.result()}; !open.empty();) {
    const VariableId id = open.back();
    open.pop_back();
    for (const int index : fuser.uses.readers(id)) {
      if (index == std::ssize(graph.nodes)) return std::nullopt;
      const Node& reader = graph.nodes[index];
      const bool keeps_sizes =
          reader.is_any({Op::narrow, Op::chunk}) && variables_in(reader.arguments).size() == 1;
      if (!reader.has(Tag::kView) || (graph.is_generic && !keeps_sizes)) {
        others.insert(index);
      } else if (views.insert(index).second) {
        for (const VariableId result : variables_in(reader.results)) open.push_back(result);
      }
    }
  }
  if (others.size() != 2) return std::nullopt;
  const Node &gate = graph.nodes[*others.begin()], &last = graph.nodes[*others.rbegin()];
  if (!gate_activation(gate) || !last.is(Op::mul_Tensor) || !fuser.can_join(gate) ||
      fuser.follower(gate) != &last)
    return std::nullopt;
  const Tensor whole = fuser.meta(product),
               value = fuser.meta(last.arguments[last.arguments[0].id == gate.result() ? 1 : 0]);
  if (!is_half_of(fuser.meta(gate.arguments[0]), whole, 0) || !is_half_of(value, whole, 1) ||
      value.sizes() != fuser.meta(gate).sizes() || !fuser.meta(last).is_contiguous() ||
      (!views.empty() && *views.rbegin() > *others.rbegin()))
    return std::nullopt;
  const Activation activation = gate_activation(gate).value_or(Activation::kNone);
  views.merge(others);
  for (const int index : views) parts.push_back(&graph.nodes[index]);
  return activation;
}

// If an RMS norm makes `input` for this product alone, this puts it before `parts` and reads its
// input.
std::optional<fused::NormSettings> take_norm(const Fuser& fuser, Argument& input,
                                             std::vector<Node*>& parts) {
  const auto only_producer = [&](const Argument& argument) {
    const int index = fuser.uses.private_producer(argument.id);
    return index != Uses::kNone ? &fuser.graph.nodes[index] : nullptr;
  };
  std::vector<Node*> taken{only_producer(input)};
  if (taken[0] != nullptr && taken[0]->is(Op::reshape) && !fuser.graph.is_generic)
    taken.insert(taken.begin(), only_producer(taken[0]->arguments[0]));
  if (taken[0] == nullptr || !taken[0]->is(Op::rms_norm)) return std::nullopt;
  const Argument source = (*taken[0])["input"];
  std::optional<fused::NormSettings> norm = norm_of(fuser, *taken[0]);
  // After a pointwise node, the norm saves a launch anyway by joining that node's chain, unless
  // that node can join an earlier norm.
  const int earlier = fuser.uses.producer(source.id);
  if (!norm || norm->length != fuser.meta(input).size(-1) ||
      norm->length != fuser.meta(source).size(-1) ||
      (earlier != Uses::kNone && fuser.graph.nodes[earlier].is_pointwise() &&
       norm_added_by(fuser, fuser.graph.nodes[earlier]) == nullptr))
    return std::nullopt;
  input = source;
  parts.insert(parts.begin(), taken.begin(), taken.end());
  return norm;
}

Activation take_convolution_activation(Epilogue& epilogue) {
  if (epilogue.take(Op::relu)) return Activation::kRelu;
  if (epilogue.take(Op::silu)) return Activation::kSilu;
  return epilogue.take(Op::hardswish) ? Activation::kHardswish : Activation::kNone;
}

}  // namespace

void fuse_convolution(const Fuser& fuser, Node& node) {
  if (!fuser.can_join(node)) return;
  const auto settings = convolution_settings(node);
  if (!settings) return;
  Epilogue epilogue(fuser, node);
  const Argument residual = epilogue.take_residual();
  const Activation activation = take_convolution_activation(epilogue);
  Fuser::replace(epilogue.parts(),
                 fused::convolution(*settings, activation, packed_form(fuser, node["weight"])),
                 {node["input"], node["weight"], node["bias"], residual});
}

void fuse_gemm(const Fuser& fuser, Node& node) {
  const std::optional<Product> product = fuser.can_join(node) ? product_of(node) : std::nullopt;
  if (!product) return;
  const Tensor out = fuser.meta(node), matrix = fuser.meta(product->matrix),
               bias = fuser.meta(product->bias);
  const WeightPtr quantized = std::as_const(node).quantized_weight();
  if (!out.is_floating_point() || !out.is_contiguous() ||
      (quantized == nullptr && (!matrix.defined() || matrix.dim() != 2)) ||
      !(product->bias.is_none() || (bias.defined() && bias.sizes() == IntArrayRef(out.size(-1)))))
    return;
  fused::GemmSettings settings{product->transposed, packed_form(fuser, product->matrix)};
  settings.quantized = quantized;
  // A generic graph serves a single token too.
  const bool may_be_thin = fuser.graph.is_generic || out.numel() <= fused::kFewRows * out.size(-1);
  Argument input = product->input, added = product->bias, residual, sizes;
  std::vector<Node*> parts{&node};
  if (const std::optional<Activation> gate = may_be_thin ? take_gate(fuser, parts) : std::nullopt) {
    settings.gated = true;
    settings.activation = *gate;
  } else {
    Epilogue epilogue(fuser, node);
    if (epilogue.take(Op::reshape) && fuser.graph.is_generic)
      sizes = epilogue.parts().back()->arguments[1];
    if (!bias.defined())
      added = epilogue.take_bias(quantized != nullptr ? quantized->rows
                                                      : matrix.size(product->transposed ? 0 : 1));
    residual = epilogue.take_residual();
    settings.activation = take_activation(fuser, epilogue, out.scalar_type());
    parts = epilogue.parts();
  }
  if (may_be_thin && fuser.switches[kNorms]) settings.norm = take_norm(fuser, input, parts);
  const std::string origin = node.origin;
  Fuser::replace(parts, fused::gemm(std::move(settings)),
                 {input, product->matrix, added, residual, sizes})
      .origin = origin;
}

}  // namespace tenon::program
