// Growing a region from a layer through the nodes that follow it.
#pragma once

#include "program/fusion/fusion.h"

namespace tenon::program {

inline Activation gelu_form(const Node& gelu) {
  const auto* form = gelu["approximate"].value.get_if<std::string>();
  return form != nullptr && *form == "tanh" ? Activation::kGeluTanh : Activation::kGelu;
}

class Epilogue {
 public:
  Epilogue(const Fuser& fuser, Node& first) : fuser_(fuser), parts_{&first} {}

  /// Adds the next node, if it calls `op` and its result is laid out as its input.
  bool take(
      Op op, FunctionRef<bool(const Node&)> suits = [](const Node&) { return true; }) {
    Node* next = fuser_.follower(*parts_.back());
    if (next == nullptr || !next->is(op) || !suits(*next)) return false;
    const Tensor before = fuser_.meta(*parts_.back()), after = fuser_.meta(*next);
    const bool changes_dtype = op == Op::quantized_decomposed_quantize_per_tensor;
    if (op != Op::reshape && !(changes_dtype ? lie_alike(before, after) : are_alike(before, after)))
      return false;
    parts_.push_back(next);
    return true;
  }

  /// Returns the tensor of the same shape that is added next, or else None.
  Argument take_residual() { return take_addend(&are_alike); }

  /// Returns the vector that is added next to each row, or else None.
  Argument take_bias(int64_t length) {
    return take_addend([&](const Tensor& bias, const Tensor& sum) {
      return bias.sizes() == IntArrayRef(length) && sum.dim() > 1 && sum.size(-1) == length &&
             bias.scalar_type() == sum.scalar_type();
    });
  }

  const std::vector<Node*>& parts() const { return parts_; }

 private:
  Argument take_addend(FunctionRef<bool(const Tensor&, const Tensor&)> suits) {
    Argument addend;
    const bool taken = take(Op::add_Tensor, [&](const Node& sum) {
      addend = sum.arguments[sum.arguments[0].id == parts_.back()->result() ? 1 : 0];
      const Tensor other = fuser_.meta(addend);
      return sum["alpha"].is_number(1) && other.defined() && suits(other, fuser_.meta(sum));
    });
    return taken ? addend : Argument();
  }

  static bool are_alike(const Tensor& a, const Tensor& b) {
    return a.scalar_type() == b.scalar_type() && lie_alike(a, b);
  }

  static bool lie_alike(const Tensor& a, const Tensor& b) {
    if (a.sizes() != b.sizes()) return false;
    for (int64_t dim = 0; dim < a.dim(); ++dim) {
      if (a.size(dim) > 1 && a.stride(dim) != b.stride(dim)) return false;
    }
    return true;
  }

  const Fuser& fuser_;
  std::vector<Node*> parts_;
};

}  // namespace tenon::program
