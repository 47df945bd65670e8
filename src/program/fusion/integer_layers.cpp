// PT2E's layers, which a graph spells as floating ones between dequantisations and quantisations.
#include "core/dtypes.h"
#include "native/fused/quantized.h"
#include "program/fusion/epilogue.h"
#include "program/passes/convolution_settings.h"
#include "program/passes/passes.h"
#include "program/passes/rewriter.h"

namespace tenon::program {
namespace {

constexpr DtypeSet kBytes = dtype_set(kChar, kByte);
constexpr Op kQuantize = Op::quantized_decomposed_quantize_per_tensor,
             kDequantize = Op::quantized_decomposed_dequantize_per_tensor,
             kDequantizeDynamically = Op::quantized_decomposed_dequantize_per_tensor_tensor;

// Returns nothing unless all the parameters are literals.
std::optional<AffineQuantization> quantization_of(const Node& node) {
  if (variables_in(node.arguments).size() != 1) return std::nullopt;
  const auto integer = [&](const char* name) { return node[name].value.toScalar().toLong(); };
  return AffineQuantization{node["scale"].value.toScalar().toDouble(), integer("zero_point"),
                            integer("quant_min"), integer("quant_max")};
}

class IntegerFuser {
 public:
  explicit IntegerFuser(const Fuser& fuser) : f_(fuser) {}

  void try_to_fuse(Node& layer) const {
    if (!(layer.as<QuantizedLinear>() != nullptr || layer.is(Op::convolution)) ||
        !f_.can_join(layer))
      return;
    const Node* const reshape = layer.is_linear() && f_.meta(layer).dim() == 2
                                    ? producer(layer["input"], {Op::reshape})
                                    : nullptr;
    const Node* const source =
        dequantization_of(reshape != nullptr ? reshape->arguments[0] : layer["input"]);
    if (source == nullptr || f_.meta(layer).scalar_type() != kFloat) return;
    fused::IntegerSettings settings{
        layer.as<QuantizedLinear>() != nullptr ? layer.as<QuantizedLinear>()->weight : nullptr,
        f_.meta((*source)["input"]).scalar_type(), quantization_of(*source),
        f_.graph.constant_of(layer["bias"])};
    settings.flattens = reshape != nullptr;
    if (!(layer.is_linear() ? f_.meta(layer).is_contiguous()
                            : describe_convolution(layer, settings)) ||
        !has_plain_bytes(*settings.weight) || settings.bias.defined() == layer["bias"].is_none())
      return;

    Epilogue epilogue(f_, layer);
    const Argument sizes = layer.is_linear() && epilogue.take(Op::reshape)
                               ? epilogue.parts().back()->arguments[1]
                               : Argument();
    Argument addend = epilogue.take_residual();
    if (const Node* const other = dequantization_of(addend);
        other != nullptr && other->is(kDequantize)) {
      settings.addend = quantization_of(*other);
      addend = (*other)["input"];
    }
    settings.activation = take_activation(epilogue);
    const auto gives_bytes = [&](const Node& node) {
      return contains(kBytes, f_.meta(node).scalar_type()) && quantization_of(node);
    };
    if (epilogue.take(kQuantize, gives_bytes))
      settings.result = quantization_of(*epilogue.parts().back());
    const bool is_dynamic = !settings.input;
    const char* const name = layer.is_linear() ? "linear.int8" : "convolution.int8";
    Node& region = Fuser::replace(
        epilogue.parts(), fused::integer_layer(std::move(settings)),
        {(*source)["input"], addend, sizes, is_dynamic ? (*source)["scale"] : Argument(),
         is_dynamic ? (*source)["zero_point"] : Argument()});
    std::vector<std::string>& parts = std::get<Region>(region.operation).parts;
    parts[0] = name;
    parts.insert(parts.begin(), source->name());
  }

 private:
  static bool has_plain_bytes(const QuantizedWeight& weight) {
    return weight.values.scalar_type() == kChar && !weight.is_grouped() && !weight.input;
  }

  static Activation take_activation(Epilogue& epilogue) {
    if (epilogue.take(Op::relu)) return Activation::kRelu;
    if (epilogue.take(Op::silu)) return Activation::kSilu;
    if (epilogue.take(Op::hardswish)) return Activation::kHardswish;
    return epilogue.take(Op::gelu) ? gelu_form(*epilogue.parts().back()) : Activation::kNone;
  }

  const Node* producer(const Argument& argument, std::initializer_list<Op> ops) const {
    const int index = f_.uses.producer(argument.id);
    return index != Uses::kNone && f_.graph.nodes[index].is_any(ops) &&
                   f_.can_join(f_.graph.nodes[index])
               ? &f_.graph.nodes[index]
               : nullptr;
  }

  const Node* dequantization_of(const Argument& argument) const {
    const Node* const node = producer(argument, {kDequantize, kDequantizeDynamically});
    const bool suits =
        node != nullptr && contains(kBytes, f_.meta((*node)["input"]).scalar_type()) &&
        (node->is(kDequantize)
             ? quantization_of(*node).has_value()
             : f_.meta((*node)["scale"]).defined() && f_.meta((*node)["zero_point"]).defined());
    return suits ? node : nullptr;
  }

  // The padding must be a value that the input's dtype has.
  bool describe_convolution(const Node& layer, fused::IntegerSettings& settings) const {
    const int index = f_.uses.producer(layer["weight"].id);
    const auto* const expansion =
        index != Uses::kNone ? f_.graph.nodes[index].as<Dequantize>() : nullptr;
    settings.convolution = convolution_settings(layer);
    if (expansion == nullptr || expansion->sizes.size() != 4 || !settings.convolution ||
        !settings.input)
      return false;
    settings.weight = expansion->weight;
    settings.weight_sizes = expansion->sizes;
    const DtypeRange& range = dtype_range(settings.input_dtype);
    const auto zero = static_cast<double>(settings.input->zero);
    return (f_.device.is_cpu() || settings.convolution->groups == 1) && zero >= range.lowest &&
           zero <= range.largest;
  }

  const Fuser& f_;
};

// What no layer took becomes pointwise operators, which can then share a chain with their
// neighbours.
void spell_out_quantization(Graph& graph, Device device) {
  Rewriter r(graph, device);
  r.run([&](const Node& node) -> std::optional<Argument> {
    const auto rule = node.is_any({kQuantize, kDequantize}) ? quantization_of(node) : std::nullopt;
    if (!rule) return std::nullopt;
    Argument value = node["input"];
    const ScalarType from = r.meta(value).scalar_type(), to = r.meta(node.results[0]).scalar_type();
    if (node.is(kQuantize) ? from != kFloat || !contains(kBytes, to)
                           : to != kFloat || !contains(kBytes, from))
      return std::nullopt;
    const auto number = [](auto given) { return Argument::literal(static_cast<double>(given)); };
    if (node.is(kDequantize))
      return r.emit(Op::mul_Scalar,
                    {r.emit(Op::sub_Scalar, {value, number(rule->zero)}), number(rule->scale)});
    value = r.emit(Op::round, {r.emit(Op::mul_Scalar, {value, number(1 / rule->scale)})});
    if (rule->zero != 0) value = r.emit(Op::add_Scalar, {value, number(rule->zero)});
    return r.emit_cast(r.emit(Op::clamp, {value, number(rule->lowest), number(rule->highest)}), to);
  });
}

}  // namespace

void fuse_integer_layers(Graph& graph, Device device, const Switches& switches) {
  const auto dequantizes = [](const Node& node) {
    return node.is_any({kDequantize, kDequantizeDynamically});
  };
  if (std::ranges::none_of(graph.nodes, dequantizes)) return;
  if (fused::has_integer_products(device)) {
    const Fuser fuser(graph, device, switches);
    for (Node& node : graph.nodes) IntegerFuser(fuser).try_to_fuse(node);
    graph.compact();
    remove_dead_code(graph);
  }
  if (switches[kPointwise]) spell_out_quantization(graph, device);
}

}  // namespace tenon::program
