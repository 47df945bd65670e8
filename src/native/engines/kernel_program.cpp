#include "native/engines/kernel_program.h"

#include "cuda/runtime.h"
#include "native/dispatch/entry.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

// With fewer rows, the CPU's threads would spend more on their partial totals than they save.
constexpr int64_t kLeastRowsForTotals = 64;

}  // namespace

KernelProgram::KernelProgram(IntArrayRef shape, uint64_t reduced, ScalarType dtype, Device device)
    : shape_(shape), reduced_(reduced), dtype_(compute_dtype(dtype)), device_(device) {
  if (isComplexType(dtype_)) throw_unexpected_dtype(kFloatingDtypes, dtype_);
  TENON_ASSERT(isFloatingType(dtype_));
}

KernelValue KernelProgram::add(KernelNode node) {
  TENON_ASSERT(nodes_.size() < kMaxKernelNodes);
  for (const uint8_t input : node.inputs()) {
    node.is_per_row &= nodes_[input].is_per_row || node.is_reduction();
    node.pass = std::max<uint8_t>(node.pass, nodes_[input].pass + (node.is_reduction() ? 1 : 0));
  }
  nodes_.push_back(node);
  return {this, static_cast<uint8_t>(nodes_.size() - 1)};
}

uint8_t KernelProgram::node_of(KernelValue value) {
  if (value.program_ == nullptr) return constant(value.number_).node_;
  TENON_ASSERT(value.program_ == this);
  return value.node_;
}

uint8_t KernelProgram::add_tensor(const Tensor& tensor) {
  const bool is_drawn = draw_.tensor == std::ssize(tensors_);
  TENON_ASSERT(broadcasts_to(tensor.sizes(), shape_) && (is_drawn || tensor.device() == device_));
  if (tensor.is_complex()) throw_unexpected_dtype(kAllDtypes, tensor.scalar_type());
  tensors_.push_back(tensor);
  return static_cast<uint8_t>(tensors_.size() - 1);
}

bool KernelProgram::any_reduced_dim(const Tensor& tensor, bool (*holds)(int64_t, int64_t)) const {
  const int64_t absent = std::ssize(shape_) - tensor.dim();
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (has_dim(reduced_, absent + dim) && holds(tensor.size(dim), tensor.stride(dim))) return true;
  }
  return false;
}

KernelValue KernelProgram::constant(double number) {
  return add({.kind = KernelNode::kNumber, .number = number});
}

KernelValue KernelValue::constant(double number) const {
  return program_ != nullptr ? program_->constant(number) : number;
}

KernelValue KernelProgram::load(const Tensor& tensor) {
  impl(tensor).note_direct_use();
  if (is_host_scalar(tensor)) return constant(read_scalar(tensor).toDouble());
  const uint8_t index = add_tensor(tensor);
  const bool varies = any_reduced_dim(
      tensor, [](int64_t size, int64_t stride) { return size == 0 || (size > 1 && stride != 0); });
  return add({.kind = KernelNode::kLoad, .is_per_row = !varies, .tensor = index});
}

KernelValue KernelProgram::draw(kernel::Distribution distribution, const Tensor& model,
                                const OptionalGenerator& generator) {
  TENON_ASSERT(draw_.tensor < 0 && model.sizes() == IntArrayRef(shape_));
  TensorSpec spec = spec_like(model, MemoryFormat::Preserve);
  spec.dtype = dtype_;
  // The CPU's vector code draws the whole tensor. A GPU draws each value where it is needed.
  if (!device_.is_cuda() || model.numel() == 0) {
    const Tensor drawn = allocate(spec, device_);
    kernel::Random standard{};
    standard.high = 1;
    fill_random(drawn, distribution, standard, generator);
    return load(drawn);
  }
  const int per_counter = kernel::Random::per_counter(elementSize(dtype_), distribution);
  draw_ = {.tensor = static_cast<int>(tensors_.size()),
           .distribution = distribution,
           .counters = take_counters(generator, device_, model.numel(), per_counter)};
  return load(allocate(spec, kMeta));
}

KernelValue KernelProgram::apply(const Formula& formula, ArrayRef<KernelValue> operands) {
  KernelProgram* program = nullptr;
  for (const KernelValue& operand : operands) {
    if (operand.program_ != nullptr) program = operand.program_;
  }
  TENON_ASSERT(program != nullptr && std::ssize(operands) == formula.arity);
  KernelNode node{.kind = KernelNode::kFormula, .formula = &formula};
  for (const KernelValue& operand : operands)
    node.operands[node.arity++] = program->node_of(operand);
  return program->add(node);
}

KernelValue KernelProgram::reduce(KernelNode::Kind kind, KernelValue value) {
  TENON_ASSERT(value.program_ != nullptr);
  return value.program_->add({.kind = kind, .arity = 1, .operands = {value.node_}});
}

void KernelProgram::store(const Tensor& out, KernelValue value) {
  const uint8_t tensor = add_tensor(out), node = node_of(value);
  const bool has_elements = any_reduced_dim(out, [](int64_t size, int64_t) { return size != 1; });
  TENON_ASSERT(has_elements || nodes_[node].is_per_row);
  stores_.push_back({has_elements ? KernelStore::kElements : KernelStore::kRows, tensor, node});
}

void KernelProgram::store_totals(const Tensor& out, KernelValue value) {
  const uint8_t tensor = add_tensor(out), node = node_of(value);
  TENON_ASSERT(nodes_[node].pass == 0 && draw_.tensor < 0);
  stores_.push_back({KernelStore::kTotals, tensor, node});
}

double KernelProgram::row_length() const {
  double length = 1;
  for (int64_t dim = 0; dim < std::ssize(shape_); ++dim) {
    if (has_dim(reduced_, dim)) length *= static_cast<double>(shape_[dim]);
  }
  return length;
}

KernelPlan KernelProgram::plan() const {
  SmallVector<const Tensor*, 12> tensors;
  for (const Tensor& tensor : tensors_) tensors.push_back(&tensor);
  std::vector<Shape> strides;
  strides.reserve(tensors.size());
  for (const Tensor* tensor : tensors)
    strides.push_back(broadcast_strides(tensor->sizes(), tensor->strides(), shape_));
  const std::vector<IntArrayRef> lists(strides.begin(), strides.end());
  Shape kept, reduced;
  bool is_along_rows = false;
  for (const int64_t dim : stride_order(shape_, lists)) {
    if (shape_[dim] == 1) continue;
    if (kept.empty() && has_dim(reduced_, dim)) is_along_rows = true;
    (has_dim(reduced_, dim) ? reduced : kept).push_back(dim);
  }
  KernelPlan plan{.dtype = dtype_,
                  .nodes = nodes_,
                  .stores = stores_,
                  .tensors = tensors,
                  .rows = Loop(tensors, shape_, kept),
                  .steps = Loop(tensors, shape_, reduced),
                  .is_along_rows = is_along_rows,
                  .draw = draw_};
  for (const KernelStore& store : stores_) {
    plan.live |= NodeSet{1} << store.node;
    plan.passes = std::max<int>(plan.passes, nodes_[store.node].pass);
  }
  plan.live = with_inputs(nodes_, plan.live, /*within_pass=*/false);
  return plan;
}

void KernelProgram::run() const {
  if (device_.is_meta() || stores_.empty()) return;
  const KernelPlan whole = plan();
  const bool takes_totals = device_.is_cpu() && whole.is_along_rows && whole.steps.numel() > 0 &&
                            whole.rows.numel() >= kLeastRowsForTotals;
  if (whole.has_stores(KernelStore::kTotals) && !takes_totals) {
    run_part(/*totals=*/true);
    return run_part(/*totals=*/false);
  }
  if (whole.rows.numel() == 0) return;
  if (device_.is_cpu()) return run_plan_cpu(whole);
  const DeviceGuard guard(device_);
  run_plan_cuda(whole);
}

// A sum over the rows is an ordinary reduction once the kept and the reduced dimensions swap roles.
void KernelProgram::run_part(bool totals) const {
  const auto is_wanted = [&](const KernelStore& store) {
    return (store.kind == KernelStore::kTotals) == totals;
  };
  NodeSet needed = 0;
  for (const KernelStore& store : stores_) needed |= NodeSet{is_wanted(store)} << store.node;
  needed = with_inputs(nodes_, needed, /*within_pass=*/false);

  KernelProgram part(shape_, totals ? ~reduced_ : reduced_, dtype_, device_);
  uint8_t copies[kMaxKernelNodes] = {};
  for (int64_t i = 0; i < std::ssize(nodes_); ++i) {
    if (!has_dim(needed, i)) continue;
    KernelNode node = nodes_[i];
    for (int j = 0; j < node.arity; ++j) node.operands[j] = copies[node.operands[j]];
    node.is_per_row = true;
    copies[i] =
        (node.kind == KernelNode::kLoad ? part.load(tensors_[node.tensor]) : part.add(node)).node_;
  }
  for (const KernelStore& store : stores_) {
    if (!is_wanted(store)) continue;
    const KernelValue value(&part, copies[store.node]);
    part.store(tensors_[store.tensor], totals ? row_sum(value) : value);
  }
  part.run();
}

// The first case of add and of sub is for an alpha of 1, and does not read its third operand.
KernelValue operator+(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::add_Tensor_0, {left, right, right});
}
KernelValue operator-(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::sub_Tensor_0, {left, right, right});
}
KernelValue operator*(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::mul_Tensor, {left, right});
}
KernelValue operator/(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::div_Tensor, {left, right});
}
KernelValue operator<(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::lt_Tensor, {left, right});
}

KernelValue at_most(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::le_Tensor, {left, right});
}
KernelValue equals(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::eq_Tensor, {left, right});
}

KernelValue multiply_add(KernelValue left, KernelValue right, KernelValue addend) {
  return KernelProgram::apply(formulas::add_Tensor_1, {addend, left, right});
}
KernelValue scaled_difference(KernelValue value, KernelValue center, KernelValue scale) {
  return KernelProgram::apply(formulas::scaled_difference, {value, center, scale});
}
KernelValue affine_pair(KernelValue a, KernelValue b, KernelValue c, KernelValue d,
                        KernelValue shift) {
  return KernelProgram::apply(formulas::affine_pair, {a, b, c, d, shift});
}
KernelValue select(KernelValue condition, KernelValue yes, KernelValue no) {
  return KernelProgram::apply(formulas::where_self, {condition, yes, no});
}
KernelValue larger(KernelValue left, KernelValue right) {
  return KernelProgram::apply(formulas::maximum_default, {left, right});
}

KernelValue abs(KernelValue value) { return KernelProgram::apply(formulas::abs_default, value); }
KernelValue exp(KernelValue value) { return KernelProgram::apply(formulas::exp_default, value); }
KernelValue log(KernelValue value) { return KernelProgram::apply(formulas::log_default, value); }
KernelValue log1p(KernelValue value) {
  return KernelProgram::apply(formulas::log1p_default, value);
}
KernelValue sqrt(KernelValue value) { return KernelProgram::apply(formulas::sqrt_default, value); }

KernelValue row_sum(KernelValue value) { return KernelProgram::reduce(KernelNode::kSum, value); }
KernelValue row_max(KernelValue value) { return KernelProgram::reduce(KernelNode::kMax, value); }

}  // namespace tenon::native
