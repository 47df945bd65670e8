#include "native/engines/quantized_products.h"

#include <tenon/functions.h>

#include <cmath>

#include "native/engines/activation.h"
#include "native/engines/blas.h"
#include "native/engines/cpu_layers.h"
#include "native/engines/integer_products.h"
#include "native/engines/kernel_program.h"
#include "native/engines/quantized_weights.h"
#include "native/engines/thin_product.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

Matrix by_rows(const Tensor& matrix) { return {device_address(matrix), matrix.size(1), 0, false}; }

// Describes out = input * weight^T for contiguous matrices.
Gemm gemm_of(const Tensor& out, const Tensor& input, const Tensor& weight,
             const ProductOptions& options) {
  return {.batch = 1,
          .m = out.size(0),
          .n = out.size(1),
          .k = input.size(1),
          .a = by_rows(input),
          .b = {device_address(weight), input.size(1), 0, true},
          .d = by_rows(out),
          .dtype = input.scalar_type(),
          .result_dtype = out.scalar_type(),
          .alpha = 1,
          .beta = options.addend.defined() ? 1.0 : 0.0,
          .bias = device_address(options.bias),
          .activation = options.activation,
          .addend = device_address(options.addend),
          .packed = nullptr};
}

void finish(const Tensor& out, Term sums, const ProductOptions& options) {
  if (options.bias.defined()) sums = sums + sums.expression->input(options.bias);
  if (options.addend.defined()) sums = sums + sums.expression->input(options.addend);
  activated(sums, options.activation).write_to(out);
}

// Applies the addend and the activation in place.
void finish_after_bias(const Tensor& out, const ProductOptions& options) {
  if (!options.addend.defined() && options.activation == Activation::kNone) return;
  Expression expression(out.scalar_type());
  finish(out, expression.input(out), {.activation = options.activation, .addend = options.addend});
}

// Expands a part of the weight at a time, which bounds the memory that this takes.
void multiply_expanded(const Tensor& out, const Tensor& input, const QuantizedWeight& weight,
                       const ProductOptions& options) {
  const int64_t most_elements = out.is_cuda() ? 1 << 26 : 1 << 20;
  const int64_t parts = std::max<int64_t>(ceil_div(weight.rows * weight.depth, most_elements), 1);
  const int64_t step = std::min(round_up(ceil_div(weight.rows, parts), 256), weight.rows);
  const Tensor scratch = out.new_empty({step, weight.depth});
  for (int64_t first = 0; first < weight.rows; first += step) {
    const int64_t count = std::min(step, weight.rows - first);
    const auto part_of = [&](const Tensor& whole) {
      return whole.defined() ? whole.narrow(-1, first, count) : whole;
    };
    const Tensor rows = scratch.narrow(0, 0, count);
    dequantize_into(rows, weight, first);
    multiply_into(part_of(out), input, rows.t(),
                  {.beta = options.addend.defined() ? 1 : 0,
                   .bias = part_of(options.bias),
                   .activation = options.activation,
                   .addend = part_of(options.addend)});
  }
}

void multiply_on_cpu(const Tensor& out, const Tensor& input, QuantizedWeight weight,
                     const ProductOptions& options) {
  if (out.scalar_type() == kDouble || weight.depth == 0 || !suits_quantized_cpu_kernels(weight))
    return multiply_expanded(out, input, weight, options);
  const auto wide = [](const Tensor& tensor) {
    return tensor.defined() ? tensor.to(kFloat).contiguous() : tensor;
  };
  weight.scales = weight.layout == QuantizedWeight::kBlocks
                      ? wide(weight.scales.transpose(0, 1)).transpose(0, 1)
                      : wide(weight.scales);
  const Tensor rows = wide(input),
               sums = out.scalar_type() == kFloat ? out : out.new_empty(out.sizes(), kFloat);
  const ProductOptions terms{
      .bias = wide(options.bias), .activation = options.activation, .addend = wide(options.addend)};
  multiply_quantized_cpu(gemm_of(sums, rows, weight.values, terms), weight);
  out.copy_(sums);
}

// Reading the weight a few times costs less than expanding it.
bool try_thin_products(const Tensor& out, const Tensor& input, const QuantizedWeight& weight,
                       const ProductOptions& options) {
  constexpr int64_t kMostPasses = 4;
  if (out.size(0) > kMostPasses * kMostThinRows) return false;
  for (int64_t top = 0; top < out.size(0); top += kMostThinRows) {
    const auto part_of = [&](const Tensor& whole) {
      return whole.defined() ? whole.slice(0, top, top + kMostThinRows) : whole;
    };
    if (!try_thin_product_cuda({.out = part_of(out),
                                .input = part_of(input),
                                .weight = {},
                                .bias = options.bias,
                                .addend = part_of(options.addend),
                                .activation = options.activation,
                                .gated = false,
                                .quantized = &weight}))
      return false;
  }
  return true;
}

void multiply_by_dots(const Tensor& out, const Tensor& input, QuantizedWeight weight,
                      const ProductOptions& options) {
  if (weight.scales.scalar_type() != out.scalar_type()) weight.scales = weight.scales.to(kFloat);
  Each each(out);
  const int width = has_whole_vectors(weight, 8) && has_aligned_rows(input) ? 8 : 1;
  const int rows = out.size(0) == 1 ? 1 : out.size(0) <= 4 ? 4 : 8;
  each.run_on_gpu(kernel::QuantizedDots{each.view<2>(out), each.view<2>(input),
                                        each.view<1>(options.bias), describe(each, weight)},
                  {weight.rows, ceil_div(out.size(0), rows), each.lanes()},
                  {encoding_of(weight), width, rows});
  finish_after_bias(out, options);
}

ScaledMatrix quantize_rows(const Tensor& input, const RowQuantization& rule) {
  const Tensor values = input.new_empty(input.sizes(), rule.dtype),
               scales = input.new_empty({input.size(0), 1}, kFloat);
  KernelProgram program(input, /*reduced=*/1 << 1);
  const KernelValue x = program.load(input);
  // torchao rounds an int8 scale to the input's dtype.
  const bool rounds_scales = rule.dtype == kChar && is_16_bit_float(input.scalar_type());
  const KernelValue scale =
      rounds_scales
          ? program.load(linalg_vector_norm(input, HUGE_VAL, IntArrayRef{1}, /*keepdim=*/true)
                             .div_(rule.divisor)
                             .clamp_min_(rule.eps))
          : larger(row_max(abs(x)) / rule.divisor, rule.eps);
  program.store(scales, scale);
  // A cast to float8 rounds and saturates by itself.
  program.store(values, rule.dtype == kChar
                            ? KernelProgram::apply(formulas::quantize_default,
                                                   {x, 1 / scale, 0, rule.lowest, rule.highest})
                            : x * (1 / scale));
  program.run();
  return {values, scales};
}

Tensor expanded(const ScaledMatrix& matrix, ScalarType dtype) {
  const Tensor scales = matrix.scales.view({-1, 1});
  Tensor out = matrix.values.new_empty(matrix.values.sizes(), dtype);
  Expression expression(kFloat, dtype);
  (expression.input(matrix.values) * expression.input(scales)).write_to(out);
  return out;
}

void multiply_dynamically(const Tensor& out, const Tensor& input, QuantizedWeight weight,
                          const RowQuantization& rule, const ProductOptions& options) {
  const ScaledMatrix rows = quantize_rows(input, rule);
  if (rule.dtype != kChar)
    return multiply_float8_into(out, rows, {weight.values, weight.scales},
                                /*fast_accumulation=*/true, options);
  if (has_integer_products(out.device())) {
    return run_integer_layer({.out = out,
                              .input = rows.values,
                              .weight = weight.values,
                              .factors = weight.scales,
                              .row_factors = rows.scales,
                              .shifts = options.bias,
                              .addend = options.addend,
                              .activation = options.activation,
                              .packed = weight.packed.get()});
  }
  weight.input.reset();
  multiply_on_cpu(out, expanded(rows, out.scalar_type()), weight, options);
}

Tensor aligned(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  return alignment_of(impl(dense).data(), 16) == 16 ? dense : dense.clone();
}

bool try_float8_tensor_cores(const Tensor& out, const ScaledMatrix& input,
                             const ScaledMatrix& weight, bool fast_accumulation,
                             const ProductOptions& options) {
  const DeviceGuard guard(out.device());
  if (cuda::properties().architecture < 89 || input.values.size(1) % 16 != 0 ||
      out.size(1) % 8 != 0 || out.scalar_type() == kDouble)
    return false;
  const bool are_vectors = input.scales.numel() > 1 || weight.scales.numel() > 1;
  const auto scales_of = [&](const ScaledMatrix& matrix) {
    return aligned(matrix.scales.view(-1).expand(are_vectors ? matrix.values.size(0) : 1));
  };
  const Tensor a = aligned(input.values), b = aligned(weight.values), of_a = scales_of(input),
               of_b = scales_of(weight);
  Float8Scales scales{b.scalar_type(), device_address(of_a), device_address(of_b), are_vectors,
                      fast_accumulation};
  const auto try_gemm = [&](const Tensor& target, const Tensor& bias) {
    Gemm gemm = gemm_of(target, a, b, {.bias = bias});
    gemm.float8 = &scales;
    return try_gemm_cuda(gemm);
  };
  // cuBLASLt's bias has 16 bits.
  const bool takes_bias =
      !options.bias.defined() ||
      (options.bias.scalar_type() == out.scalar_type() && is_16_bit_float(out.scalar_type()));
  if (takes_bias && try_gemm(out, options.bias.defined() ? aligned(options.bias) : Tensor())) {
    finish_after_bias(out, options);
    return true;
  }
  scales = {b.scalar_type(), nullptr, nullptr, false, fast_accumulation};
  const Tensor sums = out.new_empty(out.sizes(), kFloat), of_rows = of_a.view({-1, 1});
  if (!try_gemm(sums, {})) return false;
  Expression expression(kFloat, out.scalar_type());
  finish(out, expression.input(sums) * expression.input(of_rows) * expression.input(of_b), options);
  return true;
}

}  // namespace

void multiply_quantized_into(const Tensor& out, const Tensor& input, const QuantizedWeight& weight,
                             const ProductOptions& options) {
  if (weight.input && weight.quantizes_input(out.size(0)))
    return multiply_dynamically(out, input, weight, *weight.input, options);
  if (out.is_cpu()) return multiply_on_cpu(out, input, weight, options);
  const Tensor rows = aligned(input);
  if (try_thin_products(out, rows, weight, options)) return;
  if (out.size(0) <= 8) return multiply_by_dots(out, rows, weight, options);
  multiply_expanded(out, rows, weight, options);
}

void multiply_float8_into(const Tensor& out, const ScaledMatrix& input, const ScaledMatrix& weight,
                          bool fast_accumulation, const ProductOptions& options) {
  const int64_t rows = weight.values.size(0), depth = weight.values.size(1);
  if (out.is_cpu()) {
    const ScalarType dtype = compute_dtype(out.scalar_type());
    const Tensor sums = out.scalar_type() == dtype ? out : out.new_empty(out.sizes(), dtype);
    ProductOptions wide = options;
    for (Tensor* term : {&wide.bias, &wide.addend})
      *term = term->defined() ? term->to(dtype) : *term;
    multiply_on_cpu(sums, expanded(input, dtype),
                    {QuantizedWeight::kBytes, rows, depth, weight.values.contiguous(),
                     weight.scales.view(-1).expand(rows)},
                    wide);
    out.copy_(sums);
  } else if (depth == 0 ||
             !try_float8_tensor_cores(out, input, weight, fast_accumulation, options)) {
    // Every float8 is a float16, so this product loses nothing.
    const Tensor sums = out.new_empty(out.sizes(), kFloat), of_rows = input.scales.view({-1, 1}),
                 of_columns = weight.scales.view(-1);
    multiply_into(sums, input.values.to(kHalf), weight.values.to(kHalf).t());
    Expression expression(kFloat, out.scalar_type());
    finish(out, expression.input(sums) * expression.input(of_rows) * expression.input(of_columns),
           options);
  }
}

}  // namespace tenon::native
