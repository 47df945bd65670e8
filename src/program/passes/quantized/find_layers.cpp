// The layers of a file that was quantised before its export.
#include <tenon/functions.h>

#include <cmath>
#include <map>

#include "core/dtypes.h"
#include "core/shape.h"
#include "native/fused/quantized.h"
#include "program/ir/builder.h"
#include "program/passes/passes.h"
#include "program/passes/quantized/dynamic_products.h"
#include "program/passes/quantized/layers.h"

namespace tenon::program {
namespace {

class Finder {
 public:
  explicit Finder(Graph& graph)
      : graph_(graph), aliases_(graph), uses_(graph), weights_(graph, aliases_, uses_) {}

  // The matchers read the old nodes until the end.
  void run() {
    for (Node node : graph_.nodes) {
      if (node.result() != kNoVariable && graph_[node.result()].is_floating() &&
          aliases_.has_value_semantics(node))
        replace(node);
      nodes_.push_back(std::move(node));
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  void replace(Node& node) {
    if (const std::optional<LinearLayer> layer = linear_layer_of(graph_, node)) {
      if (WeightPtr weight =
              find(layer->weight, layer->is_transposed, is_dequantized(layer->input)))
        make_linear(node, weight, layer->input, layer->bias);
    } else if (node.is(Op::embedding)) {
      if (WeightPtr weight = find(node["weight"], false, false)) make_lookup(graph_, node, weight);
    } else if (node.is(Op::convolution)) {
      if (WeightPtr weight = find(node["weight"], false, true)) expand_weight(node, weight);
    } else if (node.is_any({Op::_weight_int8pack_mm, Op::_weight_int4pack_mm,
                            Op::_weight_int4pack_mm_for_cpu})) {
      if (WeightPtr weight = packed_weight_of(node)) make_linear(node, weight, node["self"], {});
    } else if (const std::optional<DynamicProduct> product =
                   find_dynamic_product(graph_, uses_, weights_, node)) {
      replace_dynamic(node, *product);
    }
  }

  WeightPtr find(const Argument& argument, bool is_transposed, bool stays_in_bytes) {
    const auto [known, is_new] = found_.try_emplace({argument.id, is_transposed});
    if (!is_new) return known->second;
    if (const auto weight = weights_.find(argument, is_transposed, stays_in_bytes))
      known->second = std::make_shared<QuantizedWeight>(*weight);
    return known->second;
  }

  // Whether activations were integers, so that the layer may have an integer kernel.
  bool is_dequantized(const Argument& input) const {
    const int index = uses_.producer(input.id);
    if (index == Uses::kNone) return false;
    const Node& node = graph_.nodes[index];
    if (node.is(Op::reshape)) return is_dequantized(node.arguments[0]);
    return node.is_any({Op::quantized_decomposed_dequantize_per_tensor,
                        Op::quantized_decomposed_dequantize_per_tensor_tensor});
  }

  void expand_weight(Node& convolution, WeightPtr weight) {
    const VariableId id = graph_.add_like(convolution["weight"].id);
    nodes_.push_back({Dequantize{std::move(weight), graph_[id].example},
                      {{}, Argument::literal(graph_[id].dtype)},
                      {Argument::of(id)},
                      convolution.origin});
    convolution.arguments[1] = Argument::of(id);
  }

  WeightPtr packed_weight_of(const Node& node) const {
    const Value values = weights_.value_of(node["mat2"]),
                scales = weights_.value_of(node.arguments.back());
    if (values.isNone() || scales.isNone() || values.toTensor().numel() == 0) return nullptr;
    // The operator's own checks say that the three fit each other.
    const std::optional<Values> results = infer_from_examples(graph_, node);
    if (!results || values.toTensor().sizes() != IntArrayRef(graph_[node["mat2"].id].example) ||
        scales.toTensor().sizes() != IntArrayRef(graph_[node.arguments.back().id].example))
      return nullptr;
    QuantizedWeight weight{QuantizedWeight::kBytes, results->front().toTensor().size(1),
                           graph_[node["self"].id].example[1], values.toTensor().contiguous(),
                           scales.toTensor().to(kFloat).contiguous()};
    if (node.is(Op::_weight_int8pack_mm)) return std::make_shared<QuantizedWeight>(weight);
    weight.layout =
        node.is(Op::_weight_int4pack_mm) ? QuantizedWeight::kTiles : QuantizedWeight::kBlocks;
    weight.scales = weight.scales.transpose(0, 1);
    return std::make_shared<QuantizedWeight>(fused::in_nibbles(weight));
  }

  // The layer computes in the dtype of its input, which may be narrower than that of the node.
  void replace_dynamic(Node& node, const DynamicProduct& product) {
    const ScalarType dtype = graph_[product.input.id].dtype, wanted = graph_[node.result()].dtype;
    const auto add_matrix = [&](int64_t columns) {
      const VariableId id = graph_.add_like(node.result());
      graph_[id].dtype = dtype;
      graph_[id].example.back() = columns;
      return Argument::of(id);
    };
    const Argument rows = add_matrix(product.weight.depth);
    nodes_.push_back(make_node(Op::reshape,
                               {product.input, Argument::integers({-1, product.weight.depth})},
                               rows.id, node.origin));
    make_linear(node, std::make_shared<QuantizedWeight>(product.weight), rows, {});
    if (dtype == wanted) return;
    const Argument narrow = add_matrix(product.weight.rows);
    nodes_.push_back({node.operation, node.arguments, {narrow}, node.origin});
    node = make_node(Op::_to_copy, {narrow, Argument::literal(wanted)}, node.result(), node.origin);
  }

  Graph& graph_;
  const Aliases aliases_;
  const Uses uses_;
  const DequantizedWeights weights_;
  std::map<std::pair<VariableId, bool>, WeightPtr> found_;
  std::vector<Node> nodes_;
};

// Returns the bounds that a node clamps its argument to, if that is all that it does.
std::optional<std::pair<double, double>> bounds_of(const Node& node) {
  if (node.is(Op::relu)) return std::pair(0, HUGE_VAL);
  if (node.is(Op::relu6)) return std::pair(0, 6);
  if (!node.is(Op::hardtanh) || variables_in(node.arguments).size() != 1) return std::nullopt;
  return std::pair(node["min_val"].value.toScalar().toDouble(),
                   node["max_val"].value.toScalar().toDouble());
}

}  // namespace

void find_quantized_layers(Graph& graph) {
  const auto may_be_quantized = [](const Variable& variable) {
    return variable.constant.defined() && variable.constant.dim() > 1 &&
           contains(kFloat8Dtypes | dtype_set(kChar, kByte, kInt), variable.dtype);
  };
  if (std::ranges::none_of(graph.variables, may_be_quantized)) return;
  Finder(graph).run();
  remove_dead_code(graph);
}

void fold_clamps_into_quantization(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  for (Node& node : graph.nodes) {
    if (!node.is(Op::quantized_decomposed_quantize_per_tensor) ||
        variables_in(node.arguments).size() != 1)
      continue;
    const int index = uses.producer(node["input"].id);
    const auto bounds = index != Uses::kNone ? bounds_of(graph.nodes[index]) : std::nullopt;
    const auto number = [&](const char* name) { return node[name].value.toScalar().toDouble(); };
    if (!bounds || !aliases.has_value_semantics(graph.nodes[index]) ||
        graph[node["input"].id].dtype != kFloat || !(number("scale") > 0) ||
        !(bounds->first <= bounds->second) || number("quant_min") > number("quant_max"))
      continue;
    const auto level_of = [&](double bound) {
      const double level =
          std::nearbyint(static_cast<float>(bound) * static_cast<float>(1 / number("scale"))) +
          number("zero_point");
      return Argument::literal(
          static_cast<int64_t>(std::clamp(level, number("quant_min"), number("quant_max"))));
    };
    node = make_node(node.op(),
                     {graph.nodes[index].arguments[0], node["scale"], node["zero_point"],
                      level_of(bounds->first), level_of(bounds->second), node["dtype"]},
                     node.result(), node.origin);
  }
}

}  // namespace tenon::program
