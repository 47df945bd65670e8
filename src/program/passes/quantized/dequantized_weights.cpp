#include "program/passes/quantized/dequantized_weights.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <map>

#include "core/dtypes.h"
#include "core/shape.h"
#include "native/fused/quantized.h"
#include "program/ir/interpreter.h"
#include "program/ir/layout.h"

namespace tenon::program {
namespace {

constexpr DtypeSet kByteDtypes = kFloat8Dtypes | dtype_set(kChar, kByte);
// A dequantisation is a short chain of nodes.
constexpr int kDeepest = 16;
// Smaller groups would take more memory than a float16 weight.
constexpr int64_t kLeastGroup = 8;

// Repeats each element of a vector until it has `length`, or returns an undefined tensor.
Tensor stretched(const Tensor& vector, int64_t length) {
  if (!vector.defined() || length % vector.numel() != 0) return {};
  return vector.unsqueeze(1).expand({-1, length / vector.numel()}).flatten();
}

QuantizedWeight packed_if_narrow(QuantizedWeight weight) {
  if (weight.values.scalar_type() != kChar || weight.group_size() % 32 != 0) return weight;
  const auto least = weight.values.min().item<int64_t>(),
             largest = weight.values.max().item<int64_t>();
  if (largest - least > 15) return weight;
  const int64_t base = std::clamp<int64_t>(-8, largest - 15, least);  // This value packs as 0.
  if (!weight.is_grouped())
    weight.scales = stack({weight.scales, zeros_like(weight.scales)}, 1).unsqueeze(1);
  weight.scales.select(2, 1).add_(weight.scales.select(2, 0), base + 8);
  weight.values = fused::packed_in_nibbles(weight.values.sub(base).view(kByte));
  weight.layout = QuantizedWeight::kNibbles;
  return weight;
}

}  // namespace

// Stands for values * scales + offsets. Each of those two is a vector that divides the values'
// memory into equal runs, so a view of the values changes neither.
struct DequantizedWeights::Affine {
  // Returns a number or a tensor that broadcasts to the values in that form, or an undefined
  // tensor.
  Tensor runs_of(const Value& given) const {
    if (const auto* number = given.get_if<Scalar>()) return full({1}, number->toDouble(), kFloat);
    const auto* tensor = given.get_if<Tensor>();
    if (tensor == nullptr || tensor->dim() > values.dim() ||
        (tensor->numel() == values.numel() && values.numel() > values.size(0)))
      return {};
    Shape order = order_of(values.strides());
    std::ranges::reverse(order);
    Tensor runs = tensor->to(kFloat).expand(values.sizes()).permute(order);
    while (runs.dim() > 0 && (runs.size(-1) == 1 || runs.stride(-1) == 0))
      runs = runs.select(-1, 0);
    return runs.flatten();
  }

  // Gives `runs` and the two vectors one length.
  bool align(Tensor& runs) {
    if (!runs.defined()) return false;
    const int64_t length = std::max(runs.numel(), scales.numel());
    for (Tensor* vector : {&runs, &scales, &offsets}) *vector = stretched(*vector, length);
    return runs.defined() && scales.defined();
  }

  bool multiply(const Value& factor, bool divides = false) {
    Tensor runs = runs_of(factor);
    if (!align(runs)) return false;
    for (Tensor* vector : {&scales, &offsets}) *vector = divides ? *vector / runs : *vector * runs;
    return true;
  }

  bool add(const Value& term, int sign) {
    Tensor runs = runs_of(term);
    if (!align(runs)) return false;
    offsets = offsets.add(runs, sign);
    return true;
  }

  Tensor values, scales = ones({1}), offsets = zeros({1});
};

Value DequantizedWeights::value_of(const Argument& argument, int depth) const {
  if (argument.id == kNoVariable) return argument.value;
  if (aliases_.is_pinned(argument.id)) return {};
  if (graph_[argument.id].constant.defined()) return graph_[argument.id].constant;
  const int index = uses_.producer(argument.id);
  if (index == Uses::kNone || depth == kDeepest) return {};
  const Node& node = graph_.nodes[index];
  if (node.op() == Op::kNone || node.has(Tag::kRandom) || node.results.size() != 1 ||
      node.result() != argument.id)
    return {};
  std::map<VariableId, Value> known;
  int64_t largest = 1;
  for (const VariableId id : variables_in(node.arguments)) {
    const Value& value = known[id] = value_of(Argument::of(id), depth + 1);
    if (value.get_if<Tensor>() == nullptr) return {};
    largest = std::max(largest, value.toTensor().numel());
  }
  // No parameter of a quantisation outgrows what it is made from.
  const auto inferred =
      infer(node, [&](VariableId id) { return Value(meta_like(known[id].toTensor())); });
  const auto* result = inferred ? inferred->front().get_if<Tensor>() : nullptr;
  if (result == nullptr || result->numel() > largest) return {};
  return run_node(node, resolve(node.arguments, kCPU, [&](VariableId id) { return known[id]; }),
                  kCPU)[0];
}

// `affine` is the node's argument at `position`, and becomes its result.
bool DequantizedWeights::apply(Affine& affine, const Node& node, size_t position) const {
  const auto parameter = [&](const char* name) { return value_of(node[name]); };
  const ScalarType dtype = graph_[node.result()].dtype;
  // Arithmetic on bytes could wrap around.
  const bool is_wide =
      elementSize(dtype) > 1 && (isFloatingType(dtype) || dtype_range(dtype).lowest < 0);
  if (node.has(Tag::kView) && node.has(Tag::kSelects) && variables_in(node.arguments).size() == 1) {
    const Tensor before = affine.values;
    affine.values =
        run_node(node, resolve(node.arguments, kCPU, [&](VariableId) { return Value(before); }),
                 kCPU)[0]
            .toTensor();
    return affine.values.is_alias_of(before) && affine.values.numel() == before.numel() &&
           affine.values.is_non_overlapping_and_dense();
  }
  if (node.is(Op::clone)) return true;
  if (node.is(Op::_to_copy))
    return is_wide && (isFloatingType(dtype) || !graph_[node.arguments[0].id].is_floating());
  if (node.is_any({Op::mul_Tensor, Op::mul_Scalar}))
    return isFloatingType(dtype) && is_wide &&
           affine.multiply(value_of(node.arguments[1 - position]));
  if (node.is_any({Op::div_Tensor, Op::div_Scalar}))
    return position == 0 && affine.multiply(parameter("other"), /*divides=*/true);
  if (node.is(Op::add_Tensor))
    return is_wide && node["alpha"].is_number(1) &&
           affine.add(value_of(node.arguments[1 - position]), 1);
  if (node.is(Op::sub_Tensor))
    return is_wide && position == 0 && node["alpha"].is_number(1) &&
           affine.add(parameter("other"), -1);
  if (node.is_any({Op::quantized_decomposed_dequantize_per_tensor,
                   Op::quantized_decomposed_dequantize_per_tensor_tensor}))
    return position == 0 && affine.add(parameter("zero_point"), -1) &&
           affine.multiply(parameter("scale"));
  const bool by_axis = node.is(Op::quantized_decomposed_dequantize_per_channel);
  if (position != 0 ||
      !(by_axis || (node.is(Op::quantized_decomposed_dequantize_per_channel_group) &&
                    affine.values.is_contiguous())))
    return false;
  const Value scales = parameter("scales"), zeros = parameter("zero_points");
  if (scales.isNone() || zeros.isNone() != node["zero_points"].is_none()) return false;
  const Tensor whole = affine.values;
  Shape sizes(by_axis ? whole.dim() : 2, 1);
  sizes[by_axis ? wrap_dim(node["axis"].value.toScalar().toLong(), whole.dim()) : 0] = -1;
  if (!by_axis) affine.values = whole.view({scales.toTensor().numel(), -1});
  const bool suits = (zeros.isNone() || affine.add(zeros.toTensor().reshape(sizes), -1)) &&
                     affine.multiply(scales.toTensor().reshape(sizes));
  affine.values = whole;
  return suits;
}

auto DequantizedWeights::affine_of(const Argument& argument, bool transposes_storage,
                                   int depth) const -> std::optional<Affine> {
  if (argument.id == kNoVariable || aliases_.is_pinned(argument.id) || depth == kDeepest)
    return std::nullopt;
  if (const Tensor constant = graph_.constant_of(argument); constant.defined()) {
    if (!contains(kByteDtypes, constant.scalar_type()) || constant.numel() == 0 ||
        constant.dim() < 2 || (transposes_storage && constant.dim() != 2))
      return std::nullopt;
    return Affine{transposes_storage ? constant.t().contiguous().t() : constant.contiguous()};
  }
  const int index = uses_.producer(argument.id);
  if (index == Uses::kNone) return std::nullopt;
  const Node& node = graph_.nodes[index];
  if (node.op() == Op::kNone || node.result() != argument.id || node.has(Tag::kContraction))
    return std::nullopt;
  for (size_t position = 0; position < (node.is_any({Op::mul_Tensor, Op::add_Tensor}) ? 2U : 1U);
       ++position) {
    const Argument& source = node.arguments[position];
    if (source.id == kNoVariable ||
        product(graph_[source.id].example) != product(graph_[argument.id].example))
      continue;
    std::optional<Affine> affine = affine_of(source, transposes_storage, depth + 1);
    if (affine) return apply(*affine, node, position) ? affine : std::nullopt;
  }
  return std::nullopt;
}

std::optional<QuantizedWeight> DequantizedWeights::find(const Argument& argument,
                                                        bool is_transposed,
                                                        bool stays_in_bytes) const {
  for (const bool transposes_storage : {false, true}) {
    std::optional<Affine> affine = affine_of(argument, transposes_storage);
    if (!affine || affine->values.dim() < 2 || (is_transposed && affine->values.dim() != 2))
      continue;
    Tensor values = is_transposed ? affine->values.t() : affine->values;
    const int64_t rows = values.size(0), depth = values.numel() / rows;
    Tensor for_each_row = ones({rows});
    if (!values.is_contiguous() || !affine->align(for_each_row)) continue;
    const int64_t groups = affine->scales.numel() / rows;
    if (groups > 1 && (values.dim() > 2 || depth / groups < kLeastGroup)) continue;
    if (values.scalar_type() == kByte) {
      values = values.bitwise_xor(0x80).view(kChar);
      affine->offsets = affine->offsets.add(affine->scales, 0x80);
    }
    const bool is_grouped = groups > 1 || affine->offsets.any().item<bool>();
    const QuantizedWeight weight{
        QuantizedWeight::kBytes, rows, depth,
        (values.dim() == 4 ? values.permute({0, 2, 3, 1}) : values)
            .reshape({rows, depth})
            .contiguous(),
        is_grouped ? stack({affine->scales, affine->offsets}, 1).view({rows, groups, 2})
                   : affine->scales.clone(MemoryFormat::Contiguous)};
    return stays_in_bytes && !is_grouped ? weight : packed_if_narrow(weight);
  }
  return std::nullopt;
}

}  // namespace tenon::program
