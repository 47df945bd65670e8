// Evaluating an expression that has a complex tensor, by real expressions or a kernel program.
#include "native/engines/complex_value.h"
#include "native/engines/complex_views.h"
#include "native/engines/expression.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

template <class Source>
void assign(const Tensor& target, const Source& source) {
  Expression expression(target.scalar_type());
  expression.input(source).write_to(target);
}

// A complex64 element moves as one int64, for which the transposing kernels exist.
Tensor bits_of(const Tensor& tensor) {
  if (tensor.scalar_type() != kComplexFloat) return pairs_of(tensor);
  Tensor bits = make_view(tensor, tensor.sizes(), tensor.strides());
  impl(bits).dtype = kLong;
  impl(bits).conjugated = false;
  return bits;
}

// Returns false, having written nothing, if the copy has to compute something.
bool try_copy(const Expression::Input& input, const Tensor& out) {
  if (input.tensor == nullptr) {
    const Complex<double> parts = input.number.toComplexDouble();
    if (out.is_conj() || parts.real() != parts.imag()) return false;
    assign(pairs_of(out), Scalar(parts.real()));
    return true;
  }
  const Tensor& source = *input.tensor;
  if (!out.is_complex()) {
    if (out.scalar_type() == kBool) return false;
    assign(out, part_of(source, 0));
  } else if (!source.is_complex() || source.is_conj() != out.is_conj()) {
    return false;
  } else if (source.scalar_type() == out.scalar_type()) {
    assign(bits_of(out), bits_of(source));
  } else {
    assign(pairs_of(out), pairs_of(source));
  }
  return true;
}

// A sum, a negation or a real multiple treats the two parts alike, so the real formula can run over
// the pairs. Returns false, having written nothing, for anything else.
bool try_on_pairs(const Expression& expression, const Tensor& out) {
  using namespace formulas;
  if (expression.nodes().size() != 1 || !out.is_complex() || out.is_conj()) return false;
  const Expression::Node& node = expression.nodes()[0];
  const auto is_any = [&](std::initializer_list<const Formula*> listed) {
    return std::ranges::count(listed, node.formula->body, &Formula::body) > 0;
  };
  // These operands must be complex tensors, and the others real numbers.
  int complex_operands = 0;
  if (is_any({&neg_default, &mul_Tensor, &div_Tensor})) complex_operands = 1;
  if (is_any({&add_Tensor_0, &add_Tensor_1, &sub_Tensor_0, &sub_Tensor_1})) complex_operands = 2;
  if (complex_operands == 0) return false;
  Expression real(toRealValueType(expression.dtype()));
  Tensor pairs[2];
  SmallVector<Term, kMaxArity> terms;
  for (int i = 0; i < node.formula->arity; ++i) {
    const auto& [tensor, number] = expression.inputs()[node.operands[i]];
    if (i >= complex_operands) {
      if (tensor != nullptr || number.isComplex()) return false;
      terms.push_back(real.input(number));
    } else {
      if (tensor == nullptr || !tensor->is_complex() || tensor->is_conj()) return false;
      terms.push_back(real.input(pairs[i] = pairs_of(*tensor)));
    }
  }
  real.apply(*node.formula, terms).write_to(pairs_of(out));
  return true;
}

// A copy counts too, as the product of one factor.
bool multiplies_its_inputs(const Expression& expression) {
  const ArrayRef<Expression::Node> nodes = expression.nodes();
  return nodes.empty() ||
         (nodes.size() == 1 && nodes[0].formula->body == formulas::mul_Tensor.body &&
          expression.inputs().size() == 2 && nodes[0].operands[0] != nodes[0].operands[1]);
}

}  // namespace

void evaluate_complex(Expression& expression, const Tensor& out) {
  const bool copies = expression.nodes().empty();
  if (!copies && !isComplexType(expression.dtype())) {
    for (const Expression::Input& input : expression.inputs()) {
      TENON_CHECK(input.tensor == nullptr || !input.tensor->is_complex(),
                  "expected real operands for a {} result, got one of {}", expression.dtype(),
                  input.tensor->scalar_type());
    }
    expression.value().write_to(part_of(out, 0));
    return assign(part_of(out, 1), Scalar(0));
  }
  if (copies ? try_copy(expression.inputs()[0], out) : try_on_pairs(expression, out)) return;
  if (out.is_cpu() && out.is_complex() && multiplies_its_inputs(expression) &&
      try_complex_product_cpu(expression, out))
    return;

  // A copy to bool has no complex dtype of its own, and must not round a tiny number to zero.
  const ScalarType dtype = expression.dtype() == kBool
                               ? expression.inputs()[0].tensor->scalar_type()
                               : expression.dtype();
  KernelProgram program(out.sizes(), 0, toRealValueType(dtype), out.device());
  std::vector<ComplexValue> inputs, nodes;
  for (const auto& [tensor, number] : expression.inputs())
    inputs.push_back(tensor != nullptr ? load_complex(program, *tensor)
                                       : complex_constant(program, number));
  for (const Expression::Node& node : expression.nodes()) {
    std::vector<ComplexValue> operands;
    for (const uint8_t slot : ArrayRef<uint8_t>(node.operands, node.formula->arity))
      operands.push_back(slot < Expression::kMaxInputs ? inputs[slot]
                                                       : nodes[slot - Expression::kMaxInputs]);
    TENON_ASSERT(node.formula->complex != nullptr);
    nodes.push_back(node.formula->complex(operands.data()));
  }
  const ComplexValue value = copies ? inputs[0] : nodes.back();
  store_complex(program, out, copies && !out.is_complex() ? value != ComplexValue(0) : value);
  program.run();
}

}  // namespace tenon::native
