#include "core/dtypes.h"
#include "program/passes/passes.h"
#include "program/passes/rewriter.h"

namespace tenon::program {
namespace {

bool is_all_zeros(const Argument& list) {
  const auto numbers = list.as_integers();
  return numbers && std::ranges::all_of(*numbers, [](int64_t number) { return number == 0; });
}

// Whether a node gives its first argument's elements, if its result has that shape and dtype.
bool keeps_elements(const Node& node) {
  if (node.is_any({Op::pad, Op::constant_pad_nd, Op::roll})) return is_all_zeros(node.arguments[1]);
  if (node.is_any({Op::mul_Tensor, Op::mul_Scalar, Op::div_Tensor, Op::div_Scalar}))
    return node.arguments[1].is_number(1);
  return node.is_any({Op::reshape, Op::expand, Op::slice_Tensor, Op::narrow});
}

class NoOps {
 public:
  explicit NoOps(Rewriter& rewriter) : r_(rewriter) {}

  std::optional<Argument> operator()(const Node& node) const {
    // Two outputs must not come to share memory.
    if (r_.aliases.has_output(node.result())) return std::nullopt;
    // The sizes of a generic graph's meta tensors may be equal by chance.
    if (r_.graph.is_generic && (node.has(Tag::kView) || node.is(Op::where_self)))
      return std::nullopt;
    if (const Node* earlier =
            node.is(Op::reshape) ? r_.producer(node.arguments[0], {Op::reshape}) : nullptr;
        earlier != nullptr && r_.reads(node.arguments[0]) == 1)
      return r_.emit_reshape(earlier->arguments[0], r_.meta(node.results[0]).sizes());
    if (keeps_elements(node)) return if_alike(node.arguments[0], node);
    if (node.is(Op::_to_copy)) {
      const Node* activation = r_.producer(node.arguments[0], {Op::silu, Op::gelu});
      return activation != nullptr ? without_widening(node, *activation)
                                   : before_round_trip(node, node.arguments[0]);
    }
    if (node.is(Op::where_self)) return without_filled_choice(node);
    if (node.is_any({Op::bitwise_and_Tensor, Op::logical_and})) return without_true_operand(node);
    return std::nullopt;
  }

 private:
  std::optional<Argument> if_alike(const Argument& source, const Node& node) const {
    const Tensor given = r_.meta(source), result = r_.meta(node.results[0]);
    const bool is_alike = given.defined() && given.sizes() == result.sizes() &&
                          given.scalar_type() == result.scalar_type();
    return is_alike ? std::optional(source) : std::nullopt;
  }

  // Returns the tensor that `wide` is an exact copy of, if `cast` gives its shape and dtype again.
  std::optional<Argument> before_round_trip(const Node& cast, const Argument& wide) const {
    const Node* earlier = r_.producer(wide, {Op::_to_copy});
    const Tensor between = r_.meta(wide), result = r_.meta(cast.results[0]);
    if (earlier == nullptr || !between.is_floating_point() || !result.is_floating_point() ||
        !holds_exactly(between.scalar_type(), result.scalar_type()))
      return std::nullopt;
    return if_alike(earlier->arguments[0], cast);
  }

  // An activation of 16-bit values computes in float32 without being told.
  std::optional<Argument> without_widening(const Node& cast, const Node& activation) const {
    std::vector<Argument> arguments = activation.arguments;
    const std::optional<Argument> narrow = before_round_trip(cast, arguments[0]);
    if (!narrow || r_.meta(arguments[0]).scalar_type() != kFloat) return std::nullopt;
    arguments[0] = *narrow;
    return r_.emit(activation.op(), std::move(arguments));
  }

  // One element serves as well as a filled tensor, which folding would keep whole.
  std::optional<Argument> without_filled_choice(const Node& choice) const {
    const Node* fill = r_.producer(choice["self"], {Op::full_like});
    if (fill == nullptr || !if_alike(choice["self"], choice) || !if_alike(choice["other"], choice))
      return std::nullopt;
    const ScalarType dtype = r_.meta(choice["self"]).scalar_type();
    const Argument element = r_.emit(Op::full, {Argument::integers({}),
                                                (*fill)["fill_value"],
                                                Argument::literal(dtype),
                                                {},
                                                {Argument::kDevice}});
    return r_.emit(Op::where_self, {choice["condition"], element, choice["other"]});
  }

  // The other operand stays broadcast, which tells attention that it is the same for each query.
  std::optional<Argument> without_true_operand(const Node& both) const {
    for (const size_t side : {0, 1}) {
      const Tensor constant = r_.constant_of(both.arguments[side]);
      const Argument& other = both.arguments[1 - side];
      if (!constant.defined() || !r_.meta(other).defined() || constant.scalar_type() != kBool ||
          r_.meta(other).scalar_type() != kBool)
        continue;
      if (!distinct_elements(constant).all().item().toBool()) continue;
      if (constant.dim() == 0) return other;
      if (!r_.graph.is_generic)
        return r_.emit(Op::expand, {other, Argument::integers(r_.meta(both.results[0]).sizes())});
    }
    return std::nullopt;
  }

  Rewriter& r_;
};

}  // namespace

void remove_no_ops(Graph& graph, Device device) {
  Rewriter rewriter(graph, device);
  rewriter.run(NoOps(rewriter));
}

}  // namespace tenon::program
