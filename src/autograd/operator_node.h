// The node of an operator's call, which runs the formulas that derivatives.yaml gives.
#pragma once

#include <any>

#include "autograd/graph.h"

namespace tenon::autograd {

class Backward;

/// The masks have a bit for each C++ parameter, or for each result.
struct Formula {
  uint32_t gives;  ///< It gives the gradients of these arguments.
  uint32_t reads, reads_results;
  void (*run)(Backward&);
};

struct Derivative {
  const char* name;
  ArrayRef<Formula> formulas = {};
  uint32_t constants = 0;       ///< These arguments get no gradient, and that is no error.
  bool has_one_result = false;  ///< Only the first result has a gradient.
};

class OperatorNode final : public GraphNode {
 public:
  explicit OperatorNode(const Derivative& derivative) : derivative(derivative) {}

  std::string name() const override;
  void run(NodeGradients& gradients) override;
  void release() override;

  /// Whether the formula gives the gradient of an input for which `holds(index)`.
  template <class Condition>
  bool serves(const Formula& formula, Condition holds) const {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (has_dim(formula.gives, positions[i]) && holds(i)) return true;
    }
    return false;
  }

  const Derivative& derivative;
  std::vector<std::any> values;       ///< It has one for each parameter that is not a tensor.
  SmallVector<uint8_t, 8> positions;  ///< Each input belongs to the parameter at this position.
  std::vector<SavedTensor> saved_inputs, saved_results;
  std::vector<Metadata> results;  ///< They are kept only if all may have gradients.
  uint32_t reads_results = 0;
  bool is_released = false;
};

/// Is what a formula sees of its node. Positions count the C++ parameters.
class Backward {
 public:
  Backward(OperatorNode& node, NodeGradients& gradients, const Formula& formula)
      : node_(node), gradients_(gradients), formula_(formula) {}

  /// These are the gradients of the results. An unused result's is undefined.
  const std::vector<Tensor>& grads() const { return gradients_.of_results; }
  /// Here an unused result's is zeros.
  std::vector<Tensor> filled_grads() const;
  bool keeps_graph() const { return gradients_.keeps_graph; }

  /// An optional tensor that was absent is undefined.
  Tensor tensor(int position) const;
  std::vector<Tensor> tensors(int position) const;
  std::vector<std::optional<Tensor>> optional_tensors(int position) const;
  const Metadata& metadata(int position) const;
  std::vector<Metadata> metadata_list(int position) const;
  Tensor result(size_t index) const;
  template <class T>
  const T& value(int position) const {
    return *std::any_cast<T>(&node_.values[position]);
  }
  bool is_wanted(int position) const;

  /// Takes the gradients of the formula's arguments, in the schema's order.
  void give(const Tensor& gradient);
  void give(const std::vector<Tensor>& gradients);
  template <class... Gradients>
  void give(const std::tuple<Gradients...>& gradients) {
    std::apply([this](const auto&... each) { (this->give(each), ...); }, gradients);
  }

 private:
  size_t first_input(int position) const;

  OperatorNode& node_;
  NodeGradients& gradients_;
  const Formula& formula_;
  size_t next_ = 0;
};

}  // namespace tenon::autograd
