// Convolutions and GEMMs, with the operators that their back ends can run as an epilogue.
#include "program/fusion/fusion.h"
#include "program/passes/convolution_settings.h"

namespace tenon::program {
namespace {

class Epilogue {
 public:
  Epilogue(const Fuser& fuser, Node& first) : fuser_(fuser), parts_{&first} {}

  // Adds the next node, if it calls `op` and its result is laid out as its input.
  bool take(
      Op op, FunctionRef<bool(const Node&)> suits = [](const Node&) { return true; }) {
    Node* next = fuser_.follower(*parts_.back());
    if (next == nullptr || !next->is(op) || !suits(*next)) return false;
    const Tensor before = fuser_.meta(*parts_.back()), after = fuser_.meta(*next);
    if (op != Op::reshape && !are_alike(before, after)) return false;
    parts_.push_back(next);
    return true;
  }

  // Returns the tensor of the same shape that is added next, or else None.
  Argument take_residual() { return take_addend(&are_alike); }

  // Returns the vector that is added next to each row, or else None.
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
    if (a.sizes() != b.sizes() || a.scalar_type() != b.scalar_type()) return false;
    for (int64_t dim = 0; dim < a.dim(); ++dim) {
      if (a.size(dim) > 1 && a.stride(dim) != b.stride(dim)) return false;
    }
    return true;
  }

  const Fuser& fuser_;
  std::vector<Node*> parts_;
};

std::shared_ptr<PackedWeight> packed_form(const Fuser& fuser, const Argument& weight) {
  return weight.id != kNoVariable ? fuser.graph[weight.id].packed : nullptr;
}

struct Product {
  Argument input, matrix, bias;
  bool transposed = false;
};

std::optional<Product> product_of(const Node& node) {
  if (node.is(Op::linear)) return Product{node["input"], node["weight"], node["bias"], true};
  if (node.is(Op::mm) || node.is(Op::matmul))
    return Product{node.arguments[0], node.arguments[1], {}};
  if (node.is(Op::addmm) && node["beta"].is_number(1) && node["alpha"].is_number(1))
    return Product{node["mat1"], node["mat2"], node["self"]};
  return std::nullopt;
}

Activation take_activation(const Fuser& fuser, Epilogue& epilogue, ScalarType dtype) {
  if (epilogue.take(Op::relu)) return Activation::kRelu;
  // cuBLASLt has only the tanh form. It is within 5e-4 of the exact one, which bfloat16 cannot see.
  const bool approximates =
      fuser.switches[kFastGelu] && fuser.device.is_cuda() && dtype == kBFloat16;
  const auto suits = [&](const Node& gelu) {
    const auto* form = gelu["approximate"].value.get_if<std::string>();
    return approximates || (form != nullptr && *form == "tanh");
  };
  if (epilogue.take(Op::gelu, suits)) return Activation::kGeluTanh;
  return fuser.device.is_cpu() && epilogue.take(Op::gelu) ? Activation::kGelu : Activation::kNone;
}

Activation take_convolution_activation(Epilogue& epilogue) {
  if (epilogue.take(Op::relu)) return Activation::kRelu;
  if (epilogue.take(Op::silu)) return Activation::kSilu;
  return epilogue.take(Op::hardswish) ? Activation::kHardswish : Activation::kNone;
}

}  // namespace

void fuse_convolution(const Fuser& fuser, Node& node) {
  if (!fuser.can_join(node)) return;
  const auto settings = convolution_settings(node);
  if (!settings) return;
  Epilogue epilogue(fuser, node);
  const Argument residual = epilogue.take_residual();
  const Activation activation = take_convolution_activation(epilogue);
  Fuser::replace(epilogue.parts(),
                 fused::convolution(*settings, activation, packed_form(fuser, node["weight"])),
                 {node["input"], node["weight"], node["bias"], residual});
}

void fuse_gemm(const Fuser& fuser, Node& node) {
  const std::optional<Product> product = fuser.can_join(node) ? product_of(node) : std::nullopt;
  if (!product) return;
  const Tensor out = fuser.meta(node), matrix = fuser.meta(product->matrix),
               bias = fuser.meta(product->bias);
  if (!out.is_floating_point() || !out.is_contiguous() || !matrix.defined() || matrix.dim() != 2 ||
      !(product->bias.is_none() || (bias.defined() && bias.sizes() == IntArrayRef(out.size(-1)))))
    return;
  const std::shared_ptr<PackedWeight> packed = packed_form(fuser, product->matrix);
  Epilogue epilogue(fuser, node);
  epilogue.take(Op::reshape);
  const Argument added =
      bias.defined() ? product->bias : epilogue.take_bias(matrix.size(product->transposed ? 0 : 1));
  const Argument residual = epilogue.take_residual();
  const Activation activation = take_activation(fuser, epilogue, out.scalar_type());
  Fuser::replace(epilogue.parts(), fused::gemm(product->transposed, activation, packed),
                 {product->input, product->matrix, added, residual});
}

}  // namespace tenon::program
