#include "native/dispatch/pointwise.h"

#include <bit>

#include "core/overlap.h"
#include "native/dispatch/promotion.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

struct Survey {
  SmallVector<const Tensor*, kMaxArity> tensors;
  SmallVector<const char*, kMaxArity> names;
  bool has_numbers = false;
  Shape shape;
  Device device = kCPU;
  ScalarType dtype = kFloat;
};

Survey survey(const Formula& formula, ArrayRef<Operand> operands) {
  Survey found;
  DeviceCheck devices(DeviceCheck::kSameOrHostScalar);
  Promotion promotion;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    const bool promoted = operand.present && has_dim(formula.promoted, static_cast<int64_t>(i));
    if (operand.tensor == nullptr) {
      if (promoted) promotion.add(operand.number);
      found.has_numbers |= promoted;
      continue;
    }
    devices.add(formula.names[i], *operand.tensor);
    if (promoted) promotion.add(*operand.tensor);
    const Shape& sizes = impl(*operand.tensor).sizes;
    if (found.tensors.empty()) {
      found.shape = sizes;
    } else if (sizes != found.shape) {
      const Shape before = found.shape;
      TENON_CHECK(broadcast_into(found.shape, sizes),
                  "expected {} to broadcast with shape {}, got shape {}", formula.names[i], before,
                  sizes);
    }
    found.tensors.push_back(operand.tensor);
    found.names.push_back(formula.names[i]);
  }
  found.device = devices.device();
  found.dtype = promotion.result();
  TENON_CHECK(contains(formula.dtypes, found.dtype), "expected {} of dtype {}, got {}",
              formula.names[std::countr_zero(formula.promoted)], dtype_names(formula.dtypes),
              found.dtype);
  if (formula.result == ResultRule::kFloating) found.dtype = inexact_dtype(found.dtype);
  return found;
}

// Whether `given` can be written while the inputs are read. Throws where ATen does.
bool can_write_directly(const Survey& found, const Destination& given) {
  bool direct = given.tensor.sizes() == IntArrayRef(found.shape);
  for (size_t i = 0; direct && i < found.tensors.size(); ++i) {
    if (is_host_scalar(*found.tensors[i])) continue;  // Read before anything is written.
    const Overlap overlap = overlap_between(*found.tensors[i], given.tensor);
    TENON_CHECK(overlap != Overlap::kPartial,
                "expected {} to be {} or to share no memory with it, but they overlap; clone() {}",
                found.names[i], given.name, found.names[i]);
    direct = overlap != Overlap::kPossible;
  }
  return direct;
}

// A few dense floats of one shape on the CPU need no promotion, broadcast or loop, which would cost
// several times the work. The result is undefined for anything else.
Tensor try_small(const Formula& formula, ArrayRef<Operand> operands) {
  const TensorImpl* model = nullptr;
  const void* addresses[kMaxArity] = {};
  double numbers[kMaxArity] = {};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].tensor == nullptr) {
      if (operands[i].number.isComplex()) return {};
      if (operands[i].number.isIntegral(false) && std::abs(operands[i].number.toDouble()) > 0x1p53)
        return {};
      numbers[i] = operands[i].number.toDouble();
      continue;
    }
    if (!operands[i].tensor->defined()) return {};
    const TensorImpl& fields = impl(*operands[i].tensor);
    if (model == nullptr) model = &fields;
    if (!fields.device.is_cpu() || !fields.contiguous || fields.dtype != model->dtype ||
        fields.wrapped_number || fields.sizes != model->sizes ||
        !has_dim(formula.promoted, static_cast<int64_t>(i)))
      return {};
    addresses[i] = fields.data();
  }
  // With a size of 1, ATen's strides depend on more than the shape.
  if (model == nullptr || model->numel == 0 || model->numel > kMaxSmallCount ||
      formula.result == ResultRule::kBool ||
      !contains(formula.dtypes & dtype_set(kFloat, kDouble), model->dtype) ||
      std::ranges::count(model->sizes, 1) > 0)
    return {};
  const auto bytes = model->numel * static_cast<int64_t>(elementSize(model->dtype));
  Tensor out = make_tensor(allocate_host(bytes), /*borrowed=*/false, model->sizes, model->strides,
                           model->dtype, kCPU);
  evaluate_small_cpu(formula, model->dtype, addresses, numbers, impl(out).data(), model->numel);
  return out;
}

}  // namespace

Shape pointwise_strides(IntArrayRef shape, ArrayRef<const Tensor*> tensors, bool has_numbers) {
  const auto all = [&](auto holds) {
    return std::all_of(tensors.begin(), tensors.end(), [&](const Tensor* t) { return holds(*t); });
  };
  // With a number among the operands ATen always sorts, which only shows at sizes of 1.
  const bool alike = !(has_numbers && std::find(shape.begin(), shape.end(), 1) != shape.end()) &&
                     all([&](const Tensor& t) { return shape.equals(impl(t).sizes); });
  if (alike) {
    if (all([](const Tensor& t) { return impl(t).contiguous; })) return dense_strides(shape);
    if (all([](const Tensor& t) { return t.is_contiguous(MemoryFormat::ChannelsLast); })) {
      return dense_strides(shape, MemoryFormat::ChannelsLast);
    }
    const IntArrayRef first = tensors[0]->strides();
    if (tensors[0]->is_non_overlapping_and_dense() &&
        all([&](const Tensor& t) { return t.strides() == first; })) {
      return first;
    }
  }
  Shape strides[kMaxArity];
  SmallVector<IntArrayRef, kMaxArity> lists;
  for (size_t i = 0; i < tensors.size(); ++i) {
    strides[i] = broadcast_strides(tensors[i]->sizes(), tensors[i]->strides(), shape);
    lists.push_back(strides[i]);
  }
  return dense_strides(shape, stride_order(shape, lists));
}

ScalarType operand_dtype(const Formula& formula, ArrayRef<Operand> operands) {
  return survey(formula, operands).dtype;
}

Tensor run_pointwise(const Formula& formula, std::initializer_list<Operand> operands,
                     const Destination* given) {
  if (given == nullptr) {
    if (Tensor out = try_small(formula, operands); out.defined()) return out;
  }
  Survey found = survey(formula, operands);
  const bool compares = formula.result == ResultRule::kBool;
  const ScalarType value_dtype =
      formula.has_real_result ? toRealValueType(found.dtype) : found.dtype;
  Expression expression(found.dtype, compares ? kBool : value_dtype);
  SmallVector<Term, kMaxArity> terms;
  for (const Operand& operand : operands) {
    if (operand.tensor != nullptr && !is_host_scalar(*operand.tensor)) {
      terms.push_back(expression.input(*operand.tensor));
      continue;
    }
    const Tensor* scalar = operand.tensor;
    const Scalar number = scalar != nullptr ? read_scalar(*scalar) : operand.number;
    // A float16 0.1 equals the number 0.1 only once that has been rounded too.
    terms.push_back(expression.input(compares ? narrowed(number, found.dtype) : number));
  }
  const Term value = expression.apply(formula, terms);

  if (given != nullptr) {
    // Operands that are all host scalars may fill a tensor anywhere.
    if (found.shape.empty() && found.device.is_cpu() && given->tensor.defined()) {
      found.device = given->tensor.device();
    }
    given->check(found.shape, expression.result(), found.device);
    if (can_write_directly(found, *given)) {
      value.write_to(given->tensor);
      return {};
    }
  }
  Tensor out = allocate({found.shape, expression.result(),
                         pointwise_strides(found.shape, found.tensors, found.has_numbers)},
                        found.device);
  value.write_to(out);
  if (given != nullptr) given->receive(out);
  return out;
}

}  // namespace tenon::native
