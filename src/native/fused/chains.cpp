// Fused chains of pointwise operators, alone or on the way into a norm.
#include <tenon/functions.h>

#include "native/dispatch/boxing.h"
#include "native/dispatch/pointwise.h"
#include "native/engines/expression.h"
#include "native/formulas.h"
#include "native/fused/parts.h"
#include "native/ops/normalization/normalization.h"

namespace tenon::detail::fused {
namespace {

using native::Expression;

static_assert(Chain::kMaxInputs == Expression::kMaxInputs &&
              Chain::kMaxSteps == Expression::kMaxNodes &&
              Chain::kMaxOperands == native::kMaxArity);

void build(Expression& expression, const Chain& chain, ArrayRef<Value> inputs) {
  for (const Value& input : inputs) {
    if (const auto* tensor = input.get_if<Tensor>()) {
      expression.input(*tensor);
    } else {
      expression.input(input.toScalar());
    }
  }
  for (const Chain::Step& step : chain.steps) {
    SmallVector<native::Term, native::kMaxArity> terms;
    for (int i = 0; i < step.formula->arity; ++i) terms.push_back({&expression, step.operands[i]});
    expression.apply(*step.formula, terms);
  }
}

void evaluate(const Chain& chain, ArrayRef<Value> inputs, const Tensor& out) {
  Expression expression(chain.dtype, out.scalar_type());
  build(expression, chain, inputs);
  expression.value().write_to(out);
}

// If `free_dim` is negative, the inputs' sizes in that dimension count as 1.
Shape broadcast_sizes(ArrayRef<Value> inputs, int64_t free_dim = 0) {
  Shape all;
  for (const Value& input : inputs) {
    const auto* tensor = input.get_if<Tensor>();
    if (tensor == nullptr) continue;
    Shape sizes(tensor->sizes());
    if (free_dim < 0 && tensor->dim() >= -free_dim) sizes[sizes.size() + free_dim] = 1;
    TENON_CHECK(broadcast_into(all, sizes),
                "expected operands that broadcast, got shapes {} and {}", all, tensor->sizes());
  }
  return all;
}

class Pointwise : public OwnKernel {
 public:
  explicit Pointwise(Chain chain) : chain_(std::move(chain)) {}

  const char* kind() const override { return "pointwise"; }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    return broadcast_sizes(inputs);
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    evaluate(chain_, inputs, results[0]);
  }

 private:
  const Chain chain_;
};

class Piecewise : public OwnKernel {
 public:
  Piecewise(int64_t dim, std::vector<Piece> pieces) : dim_(dim), pieces_(std::move(pieces)) {}

  const char* kind() const override { return "pointwise"; }
  std::string settings() const override { return fmt::format("pieces={}", pieces_.size()); }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    Shape sizes = broadcast_sizes(inputs, dim_);
    int64_t& joined = sizes[sizes.size() + dim_] = 0;
    for (const Piece& piece : pieces_) joined += piece.size;
    return sizes;
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor& out = results[0];
    int64_t start = 0;
    for (const Piece& piece : pieces_) {
      std::vector<Value> own = inputs.slice(0, piece.input_count).vec();
      for (Value& input : own) {
        const auto* whole = input.get_if<Tensor>();
        if (whole != nullptr && whole->dim() >= -dim_ && whole->size(dim_) == out.size(dim_))
          input = whole->narrow(dim_, start, piece.size);
      }
      evaluate(piece.chain, own, out.narrow(dim_, start, piece.size));
      inputs = inputs.slice(piece.input_count);
      start += piece.size;
    }
  }

 private:
  const int64_t dim_;
  const std::vector<Piece> pieces_;
};

class Concatenation : public Kernel {
 public:
  explicit Concatenation(int64_t dim) : dim_(dim) {}

  const char* kind() const override { return "operator"; }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    Shape sizes(inputs[0].toTensor().sizes());
    for (const Value& piece : inputs.slice(1)) sizes[dim_] += piece.toTensor().size(dim_);
    return sizes;
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    std::vector<Tensor> pieces;
    pieces.reserve(inputs.size());
    for (const Value& piece : inputs) pieces.push_back(piece.toTensor());
    cat_out(results[0], pieces, dim_);
  }

 private:
  const int64_t dim_;
};

class Norm : public OwnKernel {
 public:
  Norm(NormSettings settings, std::optional<Chain> source)
      : settings_(std::move(settings)), source_(std::move(source)) {}

  const char* kind() const override { return "norm"; }
  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    return broadcast_sizes(inputs);
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor& out = results[0];
    if (!source_)
      return native::map_rows(rows_of(settings_, inputs[0].toTensor().contiguous(), out));
    Expression expression(source_->dtype);
    build(expression, *source_, inputs);
    // Without a second result, `out` holds the values. Each row is read before it is written.
    const Tensor& values = results.back();
    if (out.is_cuda() && native::try_map_computed_rows_cuda(rows_of(settings_, values, out),
                                                            expression, results.size() > 1))
      return;
    expression.value().write_to(values);
    native::map_rows(rows_of(settings_, values, out));
  }

 private:
  const NormSettings settings_;
  const std::optional<Chain> source_;
};

class NormAndSum : public OwnKernel {
 public:
  explicit NormAndSum(NormSettings settings) : settings_(std::move(settings)) {}

  const char* kind() const override { return "norm"; }
  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    return broadcast_sizes(inputs);
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor &out = results[0], input = inputs[0].toTensor().expand(out.sizes()).contiguous();
    native::Rows rows = rows_of(settings_, input, out);
    if (out.is_cuda()) rows.addend = inputs[1].toTensor().expand(out.sizes()).contiguous();
    native::map_rows(rows);
    if (!out.is_cuda()) out.add_(inputs[1].toTensor());
  }

 private:
  const NormSettings settings_;
};

native::Operand operand_of(const Value& value) {
  if (const auto* tensor = value.get_if<Tensor>()) return *tensor;
  return value.isNone() ? native::Operand() : native::Operand(value.toScalar());
}

}  // namespace

native::Rows rows_of(const NormSettings& norm, const Tensor& input, const Tensor& out) {
  using native::RowOperation;
  return {.operation = norm.centered ? RowOperation::kLayerNorm : RowOperation::kRmsNorm,
          .length = norm.length,
          .input = input,
          .out = out,
          .eps = norm.eps.value_or(native::default_rms_eps(out.scalar_type())),
          .weight = norm.weight,
          .bias = norm.bias};
}

PointwiseStep lower_pointwise(const native::Operator& row, const std::vector<Value>& arguments) {
  native::Arguments unboxed(row.parameters, arguments);
  const native::Formula* formula = row.formula(unboxed);
  TENON_ASSERT(formula != nullptr);
  std::vector<native::Operand> operands;
  std::vector<Value> values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    // A string only chooses the formula, and is no operand of it.
    if (std::ssize(values) == formula->arity ||
        std::string_view(row.parameters[i].name) != formula->names[values.size()])
      continue;
    operands.push_back(operand_of(arguments[i]));
    values.push_back(arguments[i].isNone() ? Value(0) : arguments[i]);
  }
  const ScalarType dtype = native::operand_dtype(*formula, operands);
  for (Value& value : values) {
    // A comparison rounds its numbers first, as in run_pointwise().
    if (formula->result == native::ResultRule::kBool && value.get_if<Scalar>() != nullptr)
      value = narrowed(value.toScalar(), dtype);
  }
  return {formula, dtype, std::move(values)};
}

PointwiseStep lower_cast(const Tensor& input, ScalarType dtype) {
  const ScalarType from = input.scalar_type();
  const double limit = largest_finite(dtype);
  if (limit >= largest_finite(from))
    return {nullptr, holds_exactly(dtype, from) ? dtype : from, {input}};
  const double threshold = std::max(limit, largest_finite(from) / 256);
  return {&native::formulas::saturate_default, from, {input, threshold, limit}};
}

void cast_into(const Tensor& out, const Tensor& input) {
  const PointwiseStep step = lower_cast(input, out.scalar_type());
  if (step.formula == nullptr) {
    out.copy_(input);
  } else {
    evaluate({step.dtype, {{step.formula, {0, 1, 2}}}}, step.operands, out);
  }
}

KernelPtr pointwise(Chain chain) { return std::make_shared<Pointwise>(std::move(chain)); }

KernelPtr piecewise(int64_t dim, std::vector<Piece> pieces) {
  return std::make_shared<Piecewise>(dim, std::move(pieces));
}

KernelPtr concatenation(int64_t dim) { return std::make_shared<Concatenation>(dim); }

KernelPtr norm(NormSettings settings, std::optional<Chain> source) {
  return std::make_shared<Norm>(std::move(settings), std::move(source));
}

KernelPtr norm_and_sum(NormSettings settings) {
  return std::make_shared<NormAndSum>(std::move(settings));
}

}  // namespace tenon::detail::fused
