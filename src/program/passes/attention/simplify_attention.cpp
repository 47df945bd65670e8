#include <tenon/functions.h>

#include <cmath>

#include "core/dtypes.h"
#include "program/passes/attention/scaling.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// A key is visible if `rest` shows it and, where `causal` is set, if it is not after the query.
struct Mask {
  Argument rest;
  bool causal = false;
};

enum class Pattern { kAllVisible, kCausal, kOther };

Pattern pattern_of(const Tensor& constant) {
  // Both patterns show the first key, and one element is cheaper to read than a large bias.
  const Tensor first = constant.as_strided({}, {});
  if (first.item().toBool() != (constant.scalar_type() == kBool)) return Pattern::kOther;
  const Tensor mask = distinct_elements(constant);
  const Tensor visible = mask.is_floating_point() ? mask.eq(0) : mask;
  if (visible.all().item().toBool()) return Pattern::kAllVisible;
  if (mask.dim() < 2 ||
      mask.sizes().slice(mask.dim() - 2) != constant.sizes().slice(mask.dim() - 2))
    return Pattern::kOther;
  // Models hide keys with the lowest finite value too, which leaves them no weight beside another.
  const Tensor hidden = mask.is_floating_point() ? mask.le(-largest_finite(mask.scalar_type()) / 2)
                                                 : mask.logical_not();
  const Tensor triangle = ones({mask.size(-2), mask.size(-1)}, kBool).tril();
  return where(triangle, visible, hidden).all().item().toBool() ? Pattern::kCausal
                                                                : Pattern::kOther;
}

class Simplifier {
 public:
  explicit Simplifier(Rewriter& rewriter) : r_(rewriter) {}

  std::optional<Argument> simplify(const Node& node) {
    if (!node.is(Op::scaled_dot_product_attention) || !node["dropout_p"].is_number(0))
      return std::nullopt;
    const Tensor queries = r_.meta(node["query"]), keys = r_.meta(node["key"]);
    if (queries.numel() == 0 || keys.numel() == 0 || !r_.graph.is_fixed(node["query"], -1))
      return std::nullopt;
    double scale = r_.number(node["scale"]).value_or(1 / std::sqrt(queries.size(-1)));
    const Argument query = unscaled(uncopied(node["query"]), scale);
    Argument key = uncopied(node["key"]), value = uncopied(node["value"]);
    const bool is_grouped =
        use_distinct_heads(queries, key, value) || node["enable_gqa"].is_number(1);
    key = unscaled(key, scale);
    Mask mask = mask_of(node["attn_mask"], {queries.size(-2), keys.size(-2)});
    // Kernels read a mask along its keys. The layers that share a mask then share this copy.
    if (const Tensor rest = r_.meta(mask.rest);
        rest.defined() && rest.dim() > 0 && rest.stride(-1) > 1)
      mask.rest = r_.emit(Op::contiguous, {mask.rest});
    if (variables_in({query, key, value, mask.rest}) == variables_in(node.arguments))
      return std::nullopt;
    return r_.emit(Op::scaled_dot_product_attention,
                   {query, key, value, mask.rest, node["dropout_p"],
                    Argument::literal(mask.causal || node["is_causal"].is_number(1)),
                    Argument::literal(scale), Argument::literal(is_grouped)});
  }

 private:
  // The kernels take any strides but the last.
  Argument uncopied(const Argument& operand) const {
    const Node* copy = r_.producer(operand, {Op::contiguous, Op::clone});
    const bool is_needless = copy != nullptr && r_.meta(copy->arguments[0]).stride(-1) == 1;
    return is_needless ? copy->arguments[0] : operand;
  }

  // Moves a factor of the operand into `scale`, and repeats the views that came after it.
  Argument unscaled(const Argument& operand, double& scale) const {
    const Node* node = r_.producer(operand);
    if (node == nullptr) return operand;
    if (const std::optional<double> factor = scaling_of(r_, *node)) {
      scale *= *factor;
      return node->arguments[0];
    }
    if (!node->is_any({Op::reshape, Op::transpose_int, Op::permute})) return operand;
    std::vector<Argument> arguments = node->arguments;
    arguments[0] = unscaled(arguments[0], scale);
    return arguments[0].id == node->arguments[0].id ? operand : r_.emit(node->op(), arguments);
  }

  // Returns the distinct heads of [batch, heads, length, size], if each is repeated in a run.
  std::optional<Argument> distinct_heads(const Argument& operand) const {
    const Node* node = r_.producer(operand, {Op::reshape, Op::repeat_interleave_self_int});
    const Tensor all = r_.meta(operand);
    if (node == nullptr || all.dim() != 4) return std::nullopt;
    if (!node->is(Op::reshape)) {
      const bool repeats_heads = (*node)["dim"].is_number(1) || (*node)["dim"].is_number(-3);
      return repeats_heads ? std::optional(node->arguments[0]) : std::nullopt;
    }
    const Node* expansion = r_.producer(node->arguments[0], {Op::expand});
    const Tensor source = expansion != nullptr ? r_.meta(expansion->arguments[0]) : Tensor();
    if (expansion == nullptr || source.dim() != 5) return std::nullopt;
    Shape sizes{all.size(0), source.size(1), 1, all.size(2), all.size(3)};
    if (source.sizes() != IntArrayRef(sizes)) return std::nullopt;
    sizes[2] = all.size(1) / source.size(1);
    if (r_.meta(node->arguments[0]).sizes() != IntArrayRef(sizes)) return std::nullopt;
    if (const Node* added = r_.producer(expansion->arguments[0], {Op::unsqueeze});
        added != nullptr && (*added)["dim"].is_number(2))
      return added->arguments[0];
    return r_.emit(Op::squeeze_dim, {expansion->arguments[0], Argument::literal(2)});
  }

  // Replaces repeated keys and values by their distinct heads, and returns whether it did.
  bool use_distinct_heads(const Tensor& queries, Argument& key, Argument& value) const {
    const std::optional<Argument> keys = distinct_heads(key), values = distinct_heads(value);
    if (!keys || !values || queries.dim() != 4 || r_.meta(key).size(1) != queries.size(1) ||
        r_.meta(*keys).size(1) != r_.meta(*values).size(1))
      return false;
    key = *keys;
    value = *values;
    return true;
  }

  Mask constant_mask(const Argument& mask, IntArrayRef matrix) {
    const Tensor constant = r_.constant_of(mask);
    if (!patterns_.contains(mask.id)) patterns_[mask.id] = pattern_of(constant);
    const Pattern pattern = patterns_[mask.id];
    if (pattern == Pattern::kAllVisible) return {};
    if (pattern == Pattern::kCausal && constant.sizes().slice(constant.dim() - 2) == matrix)
      return {{}, true};
    return {mask};
  }

  Mask mask_of(const Argument& mask, IntArrayRef matrix) {
    if (r_.constant_of(mask).defined()) return constant_mask(mask, matrix);
    const Node* node = r_.producer(mask);
    if (node == nullptr) return {mask};
    const std::vector<Argument>& operands = node->arguments;
    if (node->is(Op::expand)) return mask_of(operands[0], matrix);
    if (node->is_any({Op::where_self, Op::where_Scalar}) && r_.number(operands[1]) == 0 &&
        r_.number(operands[2]) == -HUGE_VAL && r_.meta(operands[0]).scalar_type() == kBool)
      return mask_of(operands[0], matrix);
    if (!node->is(Op::bitwise_and_Tensor) || variables_in(operands).size() != 2) return {mask};
    const Mask first = mask_of(operands[0], matrix), second = mask_of(operands[1], matrix);
    if (!first.rest.is_none() && !second.rest.is_none()) return {mask};
    return {first.rest.is_none() ? second.rest : first.rest, first.causal || second.causal};
  }

  Rewriter& r_;
  std::map<VariableId, Pattern> patterns_;  // Layers share their constant masks.
};

}  // namespace

void simplify_attention(Graph& graph, Device device) {
  Rewriter rewriter(graph, device);
  Simplifier simplifier(rewriter);
  rewriter.run([&](const Node& node) { return simplifier.simplify(node); });
}

}  // namespace tenon::program
