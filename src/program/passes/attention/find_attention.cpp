// The pattern is softmax(scale * query @ key.mT + masks) @ value. Between its steps, reshapes may
// regroup the batch of matrices, and casts may change the floating dtype.
#include <tenon/functions.h>

#include <cmath>

#include "core/dtypes.h"
#include "program/passes/attention/scaling.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

constexpr int64_t kLargestHead = 256;  // The fused kernels take no larger one.

IntArrayRef batch_of(const Tensor& matrices) {
  return matrices.sizes().slice(0, matrices.dim() - 2);
}

Shape with_matrices_of(IntArrayRef batch, const Tensor& model) {
  Shape shape(batch);
  shape.append({model.size(-2), model.size(-1)});
  return shape;
}

// An operand of a product is `scale` times `source`, whose matrices may be transposed.
struct Factor {
  Argument source;
  double scale = 1;
  bool transposed = false;
};

struct Scores {
  const Node* product;
  double scale = 1;
  // Each of these nodes adds a mask or fills by one. The mask is its argument at that position.
  std::vector<std::pair<const Node*, size_t>> masks = {};
};

struct Softmax {
  Argument scores;
  bool is_safe;  // A row that is hidden whole gives zeros, as in attention, rather than NaN.
};

class Finder {
 public:
  explicit Finder(Rewriter& rewriter) : r_(rewriter) {}

  std::optional<Argument> from_product(const Node& node) const {
    return is_product(node) ? rewrite(node, node, /*narrows=*/false) : std::nullopt;
  }

  // A decomposition widens 16-bit operands, and narrows the result again.
  std::optional<Argument> from_cast(const Node& node) const {
    if (!node.is(Op::_to_copy)) return std::nullopt;
    const Node* product = only_producer(node.arguments[0]);
    while (product != nullptr && regroups(*product)) product = only_producer(product->arguments[0]);
    if (product == nullptr || !is_product(*product)) return std::nullopt;
    return rewrite(*product, node, /*narrows=*/true);
  }

 private:
  Tensor meta(const Node& node) const { return r_.meta(node.results[0]); }

  // What something else reads must be computed in any case.
  const Node* only_producer(const Argument& argument) const {
    return r_.reads(argument) == 1 ? r_.producer(argument) : nullptr;
  }

  bool is_product(const Node& node) const {
    if (!node.is_any({Op::matmul, Op::bmm})) return false;
    const Tensor a = r_.meta(node.arguments[0]), b = r_.meta(node.arguments[1]);
    return a.dim() > 2 && b.dim() > 2 && batch_of(a) == batch_of(b) && a.numel() > 0 &&
           a.is_floating_point();
  }

  // Whether a node keeps each matrix and their order, and at most reshapes the batch.
  bool regroups(const Node& node) const {
    if (!node.is_any({Op::reshape, Op::expand, Op::clone, Op::contiguous})) return false;
    const Tensor before = r_.meta(node.arguments[0]), after = meta(node);
    return before.dim() >= 2 && after.dim() >= 2 && before.numel() == after.numel() &&
           before.size(-1) == after.size(-1) && before.size(-2) == after.size(-2);
  }

  bool casts(const Node& node) const {
    return node.is(Op::_to_copy) && r_.meta(node.arguments[0]).is_floating_point() &&
           meta(node).is_floating_point();
  }

  // Whether a node swaps the last two dimensions, and no others.
  bool transposes(const Node& node) const {
    if (!node.is_any({Op::transpose_int, Op::permute})) return false;
    const int64_t rank = meta(node).dim();
    std::vector<int64_t> dims = node.arguments[1].as_integers().value_or(std::vector<int64_t>());
    if (node.is(Op::transpose_int)) dims.push_back(node.arguments[2].value.toScalar().toLong());
    for (int64_t& dim : dims) dim = (dim + rank) % rank;
    if (node.is(Op::transpose_int))
      return std::min(dims[0], dims[1]) == rank - 2 && std::max(dims[0], dims[1]) == rank - 1;
    std::swap(dims[rank - 1], dims[rank - 2]);
    return std::ranges::is_sorted(dims);
  }

  Factor factor_of(const Argument& operand, bool transposed, bool narrows) const {
    Factor factor{operand, 1, transposed};
    while (const Node* node = r_.producer(factor.source)) {
      if (const std::optional<double> scale = scaling_of(r_, *node)) {
        factor.scale *= *scale;
      } else if (transposes(*node)) {
        factor.transposed = !factor.transposed;
      } else if (narrows && casts(*node)) {
        narrows = false;
      } else if (!regroups(*node)) {
        break;
      }
      factor.source = node->arguments[0];
    }
    return factor;
  }

  bool is_over_rows(const Node& node) const {
    return node["dim"].is_number(-1) ||
           node["dim"].is_number(static_cast<double>(meta(node).dim() - 1));
  }

  // Whether `flags` is not(any(not(scores == -inf), -1, keepdim=True)).
  bool marks_hidden_rows(const Argument& flags, const Argument& scores) const {
    const auto before = [&](const Node* node, Op op) {
      return node != nullptr ? r_.producer(node->arguments[0], {op}) : nullptr;
    };
    const Node* any = before(r_.producer(flags, {Op::logical_not}), Op::any_dim);
    const Node* hidden = before(before(any, Op::logical_not), Op::eq_Scalar);
    return hidden != nullptr && is_over_rows(*any) && (*any)["keepdim"].is_number(1) &&
           (*hidden)["self"].id == scores.id && (*hidden)["other"].is_number(-HUGE_VAL);
  }

  std::optional<Softmax> softmax_of(const Argument& weights) const {
    const Node* node = only_producer(weights);
    if (node == nullptr) return std::nullopt;
    if (regroups(*node) || casts(*node)) return softmax_of(node->arguments[0]);
    if (node->is(Op::where_self)) {
      const std::optional<Softmax> plain = softmax_of((*node)["other"]);
      if (!plain || r_.number((*node)["self"]) != 0 ||
          !marks_hidden_rows((*node)["condition"], plain->scores))
        return std::nullopt;
      return Softmax{plain->scores, true};
    }
    if (!node->is_any({Op::softmax_int, Op::_softmax, Op::_safe_softmax}) || !is_over_rows(*node))
      return std::nullopt;
    return Softmax{node->arguments[0], node->is(Op::_safe_softmax)};
  }

  std::optional<Scores> scores_of(const Node* node) const {
    if (node == nullptr) return std::nullopt;
    if (is_product(*node)) return Scores{node};
    const std::optional<double> scale = scaling_of(r_, *node);
    if (scale || regroups(*node) || casts(*node)) {
      std::optional<Scores> scores = scores_of(only_producer(node->arguments[0]));
      if (!scores || (scale && !scores->masks.empty())) return std::nullopt;
      scores->scale *= scale.value_or(1);
      return scores;
    }
    if (node->is(Op::masked_fill_Scalar) && (*node)["value"].is_number(-HUGE_VAL))
      return masked_scores_of(*node, 0, 1);
    if (node->is(Op::where_self) && r_.number((*node)["self"]) == -HUGE_VAL)
      return masked_scores_of(*node, 2, 0);
    if (!node->is(Op::add_Tensor) || !(*node)["alpha"].is_number(1)) return std::nullopt;
    std::optional<Scores> scores = masked_scores_of(*node, 0, 1);
    return scores ? scores : masked_scores_of(*node, 1, 0);
  }

  // The scores and the mask are at these positions among the node's arguments.
  std::optional<Scores> masked_scores_of(const Node& node, size_t scores_at, size_t mask_at) const {
    const Tensor given = r_.meta(node.arguments[scores_at]),
                 mask = r_.meta(node.arguments[mask_at]);
    if (!given.defined() || !mask.defined() || given.sizes() != meta(node).sizes())
      return std::nullopt;
    const ScalarType dtype = mask.scalar_type();
    if (node.is(Op::add_Tensor) ? compute_dtype(dtype) != kFloat : dtype != kBool)
      return std::nullopt;
    std::optional<Scores> scores = scores_of(only_producer(node.arguments[scores_at]));
    if (scores) scores->masks.emplace_back(&node, mask_at);
    return scores;
  }

  // Whether the masks are constants that leave each row a key, so that a plain softmax has no NaN.
  bool leave_each_row_a_key(const Scores& scores) const {
    int hiding = 0;
    for (const auto& [node, position] : scores.masks) {
      const Tensor constant = r_.constant_of(node->arguments[position]);
      if (!constant.defined() || constant.dim() == 0) return false;
      const Tensor mask = distinct_elements(constant);
      const Tensor hidden = mask.is_floating_point() ? mask.eq(-HUGE_VAL) : mask;
      if (hidden.all(-1).any().item().toBool()) return false;
      hiding += hidden.any().item().toBool() ? 1 : 0;
    }
    return hiding <= 1;
  }

  // Returns the sum of the masks, as a tensor that broadcasts to this batch of scores.
  Argument emit_mask(const Scores& scores, IntArrayRef batch, ScalarType dtype) const {
    Argument sum;
    for (const auto& [node, position] : scores.masks) {
      Argument mask = node->arguments[position];
      if (!node->is(Op::add_Tensor))
        mask = r_.emit(Op::where_self, {mask, r_.emit_constant(full({}, -HUGE_VAL, dtype)),
                                        r_.emit_constant(zeros({}, dtype))});
      if (batch_of(meta(*node)) != batch) {
        mask = r_.emit(Op::expand, {mask, Argument::integers(meta(*node).sizes())});
        mask = r_.emit_reshape(mask, with_matrices_of(batch, meta(*node)));
      }
      sum = sum.is_none() ? mask : r_.emit(Op::add_Tensor, {sum, mask});
    }
    if (sum.is_none() || r_.meta(sum).scalar_type() == dtype) return sum;
    return r_.emit_cast(sum, kFloat);
  }

  Argument emit_operand(const Factor& factor, IntArrayRef batch) const {
    const Argument matrices =
        factor.transposed ? r_.emit(Op::transpose_int,
                                    {factor.source, Argument::literal(-1), Argument::literal(-2)})
                          : factor.source;
    return r_.emit_reshape(matrices, with_matrices_of(batch, r_.meta(matrices)));
  }

  // `last` is the node to replace. If `narrows`, it is a cast back to the dtype of the operands.
  std::optional<Argument> rewrite(const Node& product, const Node& last, bool narrows) const {
    const std::optional<Softmax> softmax = softmax_of(product.arguments[0]);
    if (!softmax || (narrows && !softmax->is_safe)) return std::nullopt;
    const std::optional<Scores> scores = scores_of(r_.producer(softmax->scores));
    if (!scores || !(softmax->is_safe || leave_each_row_a_key(*scores))) return std::nullopt;
    const Argument& queries = scores->product->arguments[0];
    const Factor query = factor_of(queries, false, narrows);
    const Factor key = factor_of(scores->product->arguments[1], true, narrows);
    const Factor value = factor_of(product.arguments[1], false, narrows);
    const ScalarType dtype = meta(last).scalar_type();
    for (const Factor* factor : {&query, &key, &value}) {
      if (r_.meta(factor->source).scalar_type() != dtype) return std::nullopt;
    }
    if (value.scale != 1 ||
        std::max(r_.meta(queries).size(-1), meta(product).size(-1)) > kLargestHead)
      return std::nullopt;

    // A mask need not be copied if the batch is grouped as it was for that mask.
    Tensor model = r_.meta(query.source);
    if (!scores->masks.empty()) {
      model = meta(*scores->masks[0].first);
    } else if (model.dim() < meta(last).dim()) {
      model = meta(last);  // With the heads apart from the batch, any strides serve.
    }
    const IntArrayRef batch = batch_of(model);
    const Argument attended =
        r_.emit(Op::scaled_dot_product_attention,
                {emit_operand(query, batch), emit_operand(key, batch), emit_operand(value, batch),
                 emit_mask(*scores, batch, dtype), Argument::literal(0.0), Argument::literal(false),
                 Argument::literal(query.scale * key.scale * scores->scale)});
    return r_.emit_reshape(attended, meta(last).sizes());
  }

  Rewriter& r_;
};

}  // namespace

void find_attention(Graph& graph, Device device) {
  if (graph.is_generic) return;
  const VariableId before = graph.variable_count();
  for (const auto start : {&Finder::from_cast, &Finder::from_product}) {
    Rewriter rewriter(graph, device);
    const Finder finder(rewriter);
    rewriter.run([&](const Node& node) { return (finder.*start)(node); });
  }
  if (graph.variable_count() > before) graph.needs_exact_sizes = true;
}

}  // namespace tenon::program
