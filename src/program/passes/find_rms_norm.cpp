// x * rsqrt(mean(x ** 2, -1, keepdim=True) + eps), and a weight that multiplies it.
#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

class Finder {
 public:
  explicit Finder(Graph& graph) : graph_(graph), aliases_(graph), uses_(graph) {}

  void try_from(Node& square) {
    if (!square.is("pow.Tensor_Scalar") || !square["exponent"].is_number(2) ||
        !aliases_.is_free(square))
      return;
    const Argument x = square["self"];
    if (x.slot == kNoSlot || !isFloatingType(graph_[x.slot].dtype) ||
        graph_[x.slot].example.empty() || graph_[x.slot].dynamic.back())
      return;
    const Shape sizes = graph_[x.slot].example;
    Node* mean = next(&square, "mean.dim");
    Node* sum = next(mean, "add.Tensor");
    Node* root = next(sum, "rsqrt");
    Node* product = next(root, "mul.Tensor");
    if (product == nullptr || other_factor(*product, *root).slot != x.slot) return;
    const auto dims = (*mean)["dim"].as_integers();
    const Argument eps = (*sum)["other"];
    if ((dims != std::vector<int64_t>{-1} && dims != std::vector<int64_t>{std::ssize(sizes) - 1}) ||
        !(*mean)["keepdim"].is_number(1) || !(*mean)["dtype"].is_none() ||
        !(*sum)["alpha"].is_number(1) || eps.value.get_if<Scalar>() == nullptr)
      return;
    std::vector<Node*> parts{&square, mean, sum, root, product};
    const Argument weight = take_weight(parts, sizes.back(), graph_[x.slot].dtype);
    Node norm = make_node("rms_norm", {x, Argument::integers(sizes.back()), weight, eps},
                          parts.back()->result(), square.origin);
    for (Node* part : parts) part->operation = nullptr;
    *parts.back() = std::move(norm);
  }

 private:
  // The only reader of a node's result, if it is this operator.
  Node* next(const Node* node, std::string_view name) {
    const int reader = node == nullptr ? Uses::kNone : uses_.only_reader(node->result());
    if (reader == Uses::kNone) return nullptr;
    Node& found = graph_.nodes[reader];
    return found.is(name) && found.result() != kNoSlot && aliases_.is_free(found) ? &found
                                                                                  : nullptr;
  }

  static const Argument& other_factor(const Node& product, const Node& known) {
    return product.arguments[product.arguments[0].slot == known.result() ? 1 : 0];
  }

  Argument take_weight(std::vector<Node*>& parts, int64_t length, ScalarType dtype) {
    Node* cast = next(parts.back(), "to.dtype");
    if (cast != nullptr && graph_[cast->result()].dtype != dtype) return {};
    const Node* unit = cast != nullptr ? cast : parts.back();
    Node* product = next(unit, "mul.Tensor");
    if (product == nullptr) return {};
    const Tensor weight = graph_.constant_of(other_factor(*product, *unit));
    if (!weight.defined() || weight.sizes() != IntArrayRef(length) || weight.scalar_type() != dtype)
      return {};
    if (cast != nullptr) parts.push_back(cast);
    parts.push_back(product);
    return other_factor(*product, *unit);
  }

  Graph& graph_;
  const Aliases aliases_;
  const Uses uses_;
};

}  // namespace

void find_rms_norm(Graph& graph) {
  Finder finder(graph);
  for (Node& node : graph.nodes) finder.try_from(node);
  graph.compact();
}

}  // namespace tenon::program
