// Tensors that are empty, constant, or evenly spaced.
#include "native/ops/creation/factories.h"

#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/each.h"
#include "native/portable/ranges.h"

namespace tenon::native {
namespace {

Tensor allocate_with(TensorSpec spec, TensorOptions options) {
  spec.dtype = options.dtype();
  return allocate(spec, options.device(), options.pinned_memory());
}

MemoryFormat chosen_format(TensorOptions options, std::optional<MemoryFormat> given,
                           MemoryFormat usual) {
  return given.value_or(options.memory_format_opt().value_or(usual));
}

Scalar number(const Scalar& value) { return value; }
Scalar number(const Tensor& value) {
  TENON_CHECK(value.dim() == 0, "expected a 0-d start and end, got shape {}", value.sizes());
  return value.item();
}

Tensor run_range(kernel::Range range, kernel::Range::Variant variant, int64_t count,
                 TensorOptions options) {
  Tensor out = allocate_with({.shape = {count}}, options);
  TENON_CHECK(out.scalar_type() != kBool, "expected a numeric dtype, got bool");
  Each each(out);
  range.out = each.address(out);
  range.count = count;
  const int width = out.is_cpu() ? kernel::Range::kHostWidth : kernel::Range::kWidth;
  each.run(range, {ceil_div(count, width)}, variant,
           {.cost = int64_t{width} * (variant == kernel::Range::kPowers ? 32 : 1)});
  return out;
}

// Does the work of linspace, or with a base that of logspace.
Tensor spaced(const Scalar& start, const Scalar& end, int64_t steps, std::optional<double> base,
              TensorOptions options) {
  TENON_CHECK(steps >= 0, "expected steps that are not negative, got {}", steps);
  if (start.isComplex() || end.isComplex()) {
    options = with_default(options, kComplexFloat);
    TENON_CHECK(isComplexType(options.dtype()), "expected a complex dtype for complex ends, got {}",
                options.dtype());
  }
  if (isComplexType(options.dtype())) {
    const Complex<double> from = start.toComplexDouble(), to = end.toComplexDouble();
    const TensorOptions wide = options.dtype(kDouble);
    const Tensor line = native::complex(spaced(from.real(), to.real(), steps, nullopt, wide),
                                        spaced(from.imag(), to.imag(), steps, nullopt, wide));
    return (base ? tenon::pow(*base, line) : line).to(options);
  }
  // As in ATen, the ends are cast to an integer dtype first.
  const bool truncates = !isFloatingType(options.dtype()) && !(base && steps == 1);
  const double first = truncates ? std::trunc(start.toDouble()) : start.toDouble();
  const double last = truncates ? std::trunc(end.toDouble()) : end.toDouble();
  return run_range({.start = first,
                    .step = steps > 1 ? (last - first) / static_cast<double>(steps - 1) : 0,
                    .end = last,
                    .from_end = steps > 1 ? steps / 2 : steps,
                    .last = steps - 1,
                    .base = base.value_or(0)},
                   base ? kernel::Range::kPowers : kernel::Range::kReals, steps, options);
}

}  // namespace

Tensor empty(IntArrayRef size, TensorOptions options, std::optional<MemoryFormat> memory_format) {
  const MemoryFormat format = chosen_format(options, memory_format, MemoryFormat::Contiguous);
  return allocate_with({.shape = size, .strides = dense_strides(size, format)}, options);
}

Tensor empty_strided(IntArrayRef size, IntArrayRef stride, TensorOptions options) {
  storage_bytes(size, stride, 0, 1);  // This only checks the sizes and the strides.
  return allocate_with({.shape = size, .strides = stride}, options);
}

Tensor empty_permuted(IntArrayRef size, IntArrayRef physical_layout, TensorOptions options) {
  const auto rank = std::ssize(size);
  TENON_CHECK(std::ssize(physical_layout) == rank &&
                  std::ranges::all_of(physical_layout, [](int64_t dim) { return dim >= 0; }),
              "expected a physical_layout that orders 0 to {}, got {}", rank - 1, physical_layout);
  checked_numel(size);
  dim_mask(physical_layout, rank, "physical_layout");
  Shape order(physical_layout);
  std::reverse(order.begin(), order.end());
  return allocate_with({.shape = size, .strides = dense_strides(size, order)}, options);
}

Tensor empty_like(const Tensor& self, TensorOptions options,
                  std::optional<MemoryFormat> memory_format) {
  return allocate_with(
      spec_like(self, chosen_format(options, memory_format, MemoryFormat::Preserve)),
      self.options().merge_in(options));
}

Tensor full(IntArrayRef size, const Scalar& fill_value, TensorOptions options) {
  const ScalarType natural = fill_value.isComplex()         ? kComplexFloat
                             : fill_value.isFloatingPoint() ? kFloat
                                                            : fill_value.type();
  return native::empty(size, with_default(options, natural), {}).fill_(fill_value);
}

Tensor zeros(IntArrayRef size, TensorOptions options) { return native::full(size, 0.0, options); }
Tensor ones(IntArrayRef size, TensorOptions options) { return native::full(size, 1.0, options); }

Tensor scalar_tensor(const Scalar& s, TensorOptions options) {
  return native::full({}, s, with_default(options, kFloat));
}

Tensor full_like(const Tensor& self, const Scalar& fill_value, TensorOptions options,
                 std::optional<MemoryFormat> memory_format) {
  return native::empty_like(self, options, memory_format).fill_(fill_value);
}

Tensor zeros_like(const Tensor& self, TensorOptions options,
                  std::optional<MemoryFormat> memory_format) {
  return native::full_like(self, 0, options, memory_format);
}

Tensor ones_like(const Tensor& self, TensorOptions options,
                 std::optional<MemoryFormat> memory_format) {
  return native::full_like(self, 1, options, memory_format);
}

Tensor new_empty(const Tensor& self, IntArrayRef size, TensorOptions options) {
  return native::empty(size, self.options().merge_in(options), {});
}

Tensor new_empty_strided(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                         TensorOptions options) {
  return native::empty_strided(size, stride, self.options().merge_in(options));
}

Tensor new_full(const Tensor& self, IntArrayRef size, const Scalar& fill_value,
                TensorOptions options) {
  return native::full(size, fill_value, self.options().merge_in(options));
}

Tensor new_zeros(const Tensor& self, IntArrayRef size, TensorOptions options) {
  return new_full(self, size, 0, options);
}
Tensor new_ones(const Tensor& self, IntArrayRef size, TensorOptions options) {
  return new_full(self, size, 1, options);
}

Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, TensorOptions options) {
  const bool integers =
      !start.isFloatingPoint() && !end.isFloatingPoint() && !step.isFloatingPoint();
  options = with_default(options, integers ? kLong : kFloat);
  if (!integers && options.dtype() == kLong)
    return native::arange(start.toLong(), end.toLong(), step.toLong(), options);
  TENON_CHECK(isFloatingType(options.dtype()) || step.toLong() != 0,
              "expected a step that is not 0 as {}, got {}", options.dtype(), step);
  const double span = end.toDouble() - start.toDouble();
  const double steps = span / step.toDouble();
  TENON_CHECK(std::isfinite(span) && step.toBool() && steps >= 0 && steps < 0x1p62,
              "expected a step that leads from start to end, got start {}, end {} and step {}",
              start, end, step);
  auto count = static_cast<int64_t>(std::ceil(steps));
  if (isFloatingType(options.dtype())) {
    return run_range({.start = start.toDouble(), .step = step.toDouble(), .from_end = count},
                     kernel::Range::kReals, count, options);
  }
  if (integers) {  // A double cannot tell large integers apart, so this counts exactly.
    const Int128 exact = Int128{end.toLong()} - start.toLong();
    const int64_t sign = step.toLong() > 0 ? 1 : -1;
    const Int128 rounded_up = (exact + step.toLong() - sign) / step.toLong();
    count = std::max<int64_t>(0, static_cast<int64_t>(rounded_up));
  }
  return run_range({.integer_start = start.toLong(), .integer_step = step.toLong()},
                   kernel::Range::kIntegers, count, options);
}

Tensor arange(const Scalar& start, const Scalar& end, TensorOptions options) {
  return native::arange(start, end, 1, options);
}
Tensor arange(const Scalar& end, TensorOptions options) {
  return native::arange(0, end, 1, options);
}

// Ends that are tensors are read on the host.
#define TENON_SPACES(Start, End)                                                              \
  Tensor linspace(const Start& start, const End& end, int64_t steps, TensorOptions options) { \
    return spaced(number(start), number(end), steps, std::nullopt, options);                  \
  }                                                                                           \
  Tensor logspace(const Start& start, const End& end, int64_t steps, double base,             \
                  TensorOptions options) {                                                    \
    return spaced(number(start), number(end), steps, base, options);                          \
  }
TENON_SPACES(Scalar, Scalar)
TENON_SPACES(Scalar, Tensor)
TENON_SPACES(Tensor, Scalar)
TENON_SPACES(Tensor, Tensor)

Tensor eye(int64_t n, int64_t m, TensorOptions options) {
  Tensor out = native::zeros({n, m}, options);
  make_view(out, std::min(n, m), m + 1).fill_(1);
  return out;
}

Tensor eye(int64_t n, TensorOptions options) { return native::eye(n, n, options); }

}  // namespace tenon::native
