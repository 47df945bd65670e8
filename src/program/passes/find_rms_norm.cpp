// The pattern is x * rsqrt(mean(x ** 2, -1, keepdim=True) + eps), times an optional weight. A
// 16-bit model often widens x first, and narrows the result before or after the weight.
#include "core/dtypes.h"
#include "program/ir/decisions.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

class Finder {
 public:
  explicit Finder(Graph& graph)
      : graph_(graph),
        aliases_(graph),
        uses_(graph),
        feeds_decision_(find_decision_inputs(graph, aliases_)) {}

  void try_from(Node& square) {
    if (!square.is(Op::pow_Tensor_Scalar) || !square["exponent"].is_number(2) ||
        !aliases_.has_value_semantics(square))
      return;
    const Argument x = square["self"];
    if (x.id == kNoVariable || !isFloatingType(graph_[x.id].dtype) ||
        graph_[x.id].example.empty() || graph_[x.id].rank_varies || graph_[x.id].dynamic.back())
      return;
    const Shape sizes = graph_[x.id].example;
    Node* mean = next(&square, Op::mean_dim);
    Node* sum = next(mean, Op::add_Tensor);
    Node* root = next(sum, Op::rsqrt);
    Node* product = next(root, Op::mul_Tensor);
    if (product == nullptr) return;
    const VariableId narrow = before_widening(x.id), factor = other_factor(*product, *root).id;
    if (factor != x.id && factor != narrow) return;
    const auto dims = (*mean)["dim"].as_integers();
    const Argument eps = (*sum)["other"];
    if ((dims != std::vector<int64_t>{-1} && dims != std::vector<int64_t>{std::ssize(sizes) - 1}) ||
        !(*mean)["keepdim"].is_number(1) || !(*mean)["dtype"].is_none() ||
        !(*sum)["alpha"].is_number(1) || eps.value.get_if<Scalar>() == nullptr)
      return;
    std::vector<Node*> parts{&square, mean, sum, root, product};
    Argument input = x, weight = take_weight(parts, sizes.back(), graph_[x.id].dtype);
    if (take_narrowing(parts, graph_[narrow].dtype)) {
      input = Argument::of(narrow);
      if (weight.is_none()) weight = take_weight(parts, sizes.back(), graph_[narrow].dtype);
    }
    Node norm = make_node(Op::rms_norm, {input, Argument::integers(sizes.back()), weight, eps},
                          parts.back()->result(), square.origin);
    for (Node* part : parts) part->remove();
    *parts.back() = std::move(norm);
  }

 private:
  // Returns the only reader of a node's result, if that calls `op`.
  Node* next(const Node* node, Op op) {
    const int reader = node == nullptr ? Uses::kNone : uses_.only_reader(node->result());
    if (reader == Uses::kNone) return nullptr;
    Node& found = graph_.nodes[reader];
    return found.is(op) && found.result() != kNoVariable && aliases_.has_value_semantics(found)
               ? &found
               : nullptr;
  }

  // Returns the 16-bit variable that this one is a float32 copy of, or else this one.
  VariableId before_widening(VariableId id) const {
    const int producer = uses_.producer(id);
    if (producer == Uses::kNone || graph_[id].dtype != kFloat) return id;
    const Node& cast = graph_.nodes[producer];
    const bool widens = cast.is(Op::_to_copy) && aliases_.has_value_semantics(cast) &&
                        is_16_bit_float(graph_[cast.arguments[0].id].dtype);
    return widens ? cast.arguments[0].id : id;
  }

  bool take_narrowing(std::vector<Node*>& parts, ScalarType dtype) {
    Node* cast = next(parts.back(), Op::_to_copy);
    if (cast == nullptr || graph_[cast->result()].dtype != dtype || feeds_decision_[cast->result()])
      return false;
    parts.push_back(cast);
    return true;
  }

  static const Argument& other_factor(const Node& product, const Node& known) {
    return product.arguments[product.arguments[0].id == known.result() ? 1 : 0];
  }

  Argument take_weight(std::vector<Node*>& parts, int64_t length, ScalarType dtype) {
    const Node* unit = parts.back();
    Node* product = next(unit, Op::mul_Tensor);
    if (product == nullptr) return {};
    const Tensor weight = graph_.constant_of(other_factor(*product, *unit));
    if (!weight.defined() || weight.sizes() != IntArrayRef(length) || weight.scalar_type() != dtype)
      return {};
    parts.push_back(product);
    return other_factor(*product, *unit);
  }

  Graph& graph_;
  const Aliases aliases_;
  const Uses uses_;
  const std::vector<bool> feeds_decision_;
};

}  // namespace

void find_rms_norm(Graph& graph) {
  Finder finder(graph);
  for (Node& node : graph.nodes) finder.try_from(node);
  graph.compact();
}

}  // namespace tenon::program
