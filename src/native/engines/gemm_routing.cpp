#include "native/engines/gemm_routing.h"

#include <tenon/functions.h>

#include "native/dispatch/tensor_spec.h"
#include "native/engines/backends.h"
#include "native/engines/each.h"
#include "native/portable/integer_product.h"

namespace tenon::native {
namespace {

// The strides of dimensions of size 1 are free, so they are made whatever BLAS likes.
std::optional<Matrix> as_matrix(const Tensor& tensor) {
  const TensorImpl& fields = impl(tensor);
  const size_t last = fields.sizes.size() - 1;
  const int64_t batch_stride = last == 2 && fields.sizes[0] > 1 ? fields.strides[0] : 0;
  for (const bool transposed : {false, true}) {
    const size_t dense = transposed ? last - 1 : last;
    const size_t other = transposed ? last : last - 1;
    const int64_t leading = fields.sizes[other] == 1 ? fields.sizes[dense] : fields.strides[other];
    if ((fields.sizes[dense] == 1 || fields.strides[dense] == 1) &&
        leading >= fields.sizes[dense]) {
      return Matrix{cuda::address(tensor), leading, batch_stride, transposed};
    }
  }
  return std::nullopt;
}

void activate(const Tensor& out, Activation activation) {
  if (activation == Activation::kRelu) out.relu_();
  if (activation == Activation::kGeluTanh) tenon::gelu_(out, "tanh");
  if (activation == Activation::kGelu) tenon::gelu_(out);
}

template <class Run>
auto with_gemm(const Tensor& out, const Tensor& a, const Tensor& b, const ProductOptions& options,
               Run run) -> std::invoke_result_t<Run, Gemm> {
  const std::optional<Matrix> left = as_matrix(a);
  const std::optional<Matrix> right = as_matrix(b);
  if (!left || !right)
    return with_gemm(out, left ? a : a.contiguous(), right ? b : b.contiguous(), options, run);
  const std::optional<Matrix> result = as_matrix(out);
  TENON_ASSERT(result && !result->transposed);
  const Gemm gemm{out.dim() == 3 ? out.size(0) : 1,
                  out.size(-2),
                  out.size(-1),
                  a.size(-1),
                  *left,
                  *right,
                  *result,
                  a.scalar_type(),
                  out.scalar_type(),
                  options.alpha.toDouble(),
                  options.beta.toDouble(),
                  cuda::address(options.bias),
                  options.activation,
                  cuda::address(options.addend),
                  options.packed};
  return run(gemm);
}

bool try_cublas(const Tensor& out, const Tensor& a, const Tensor& b,
                const ProductOptions& options) {
  const cuda::DeviceGuard guard(out.device());
  return with_gemm(out, a, b, options, try_gemm_cuda);
}

// oneDNN generates code for each shape, which a small product does not repay.
bool try_onednn(const Tensor& out, const Tensor& a, const Tensor& b,
                const ProductOptions& options) {
  constexpr int64_t kLeastProducts = 1 << 16;
  if (!out.is_cpu() || !onednn_takes(a.scalar_type()) || options.alpha.toDouble() == 0 ||
      (options.packed == nullptr && out.size(-2) * out.size(-1) * a.size(-1) < kLeastProducts) ||
      (options.bias.defined() && !options.bias.is_contiguous()))
    return false;
  if (!options.addend.defined()) return with_gemm(out, a, b, options, try_onednn_gemm);
  ProductOptions in_place = options;
  in_place.addend.reset();
  out.copy_(options.addend);
  return with_gemm(out, a, b, in_place, try_onednn_gemm);
}

bool is_aligned(const Tensor& matrix) {
  const std::optional<Matrix> found = as_matrix(matrix);
  return found &&
         (found->leading | found->batch_stride | matrix.size(found->transposed ? -2 : -1)) % 8 ==
             0 &&
         alignment_of(found->data, 16) == 16;
}

// With both sizes rounded up to multiples of 8 by zeros, and the same dimension dense.
Tensor padded(const Tensor& matrix) {
  if (matrix.stride(-1) != 1 && matrix.stride(-2) == 1) return padded(matrix.mT()).mT();
  const int64_t rows = matrix.size(-2);
  const int64_t columns = matrix.size(-1);
  if (rows % 8 == 0 && is_aligned(matrix)) return matrix;
  Shape shape(matrix.sizes());
  shape.back() = round_up(columns, 8);
  shape[shape.size() - 2] = round_up(rows, 8);
  Tensor result = matrix.new_empty(shape);
  result.slice(-2, 0, rows).slice(-1, 0, columns).copy_(matrix);
  result.slice(-2, rows).zero_();
  result.slice(-1, columns).zero_();
  return result;
}

// The fast tensor-core kernels need aligned lines, and a large product repays copies that have
// them.
bool repays_padding(const Tensor& out, const Tensor& a, const Tensor& b) {
  return out.is_cuda() && a.itemsize() == 2 &&
         std::min({out.size(-2), out.size(-1), a.size(-1)}) >= 256 &&
         out.numel() * a.size(-1) >= int64_t{1} << 31 &&
         !(is_aligned(a) && is_aligned(b) && is_aligned(out));
}

void multiply_padded(const Tensor& out, const Tensor& a, const Tensor& b, ProductOptions options) {
  const Tensor left = padded(a);
  const Tensor right = padded(b);
  Shape shape(left.sizes());
  shape.back() = right.size(-1);
  const Tensor result = options.beta.toBool() ? padded(out) : out.new_empty(shape);
  if (options.bias.defined())
    options.bias = tenon::constant_pad_nd(options.bias, {0, shape.back() - out.size(-1)});
  multiply_into(result, left, right, options);
  out.copy_(result.slice(-2, 0, out.size(-2)).slice(-1, 0, out.size(-1)));
}

// Where the library lacks a 16-bit dtype, the product is in float32 and is narrowed once.
void multiply_widened(const Tensor& out, const Tensor& a, const Tensor& b, ProductOptions options) {
  options.bias = widened(options.bias);
  options.packed = nullptr;
  const bool reads_out = options.beta.toBool() || out.scalar_type() == kFloat;
  const Tensor wide = reads_out ? out.to(kFloat) : out.new_empty(out.sizes(), kFloat);
  multiply_into(wide, a.to(kFloat), b.to(kFloat), options);
  out.copy_(wide);
}

// Computes a floating product that has no bias, activation or addend.
void multiply_plain(const Tensor& out, const Tensor& a, const Tensor& b,
                    const ProductOptions& options) {
  if (out.is_cpu()) return with_gemm(out, a, b, options, gemm_cpu);
  if (try_cublas(out, a, b, options)) return;
  TENON_CHECK(a.scalar_type() != compute_dtype(a.scalar_type()),
              "cuBLASLt has no algorithm on {} for a {} product of shapes {} and {}", out.device(),
              a.scalar_type(), a.sizes(), b.sizes());
  multiply_widened(out, a, b, options);
}

}  // namespace

void multiply_into(const Tensor& out, const Tensor& a, const Tensor& b,
                   const ProductOptions& options) {
  const bool vendor = a.is_floating_point() && a.size(-1) > 0;
  if (vendor && try_onednn(out, a, b, options)) return;
  // cuBLASLt's epilogues need a dense bias, and few of its float64 and vector kernels have any.
  const bool epilogue =
      out.is_cuda() && a.scalar_type() != kDouble && a.scalar_type() == out.scalar_type() &&
      out.size(-1) > 1 && out.dim() == 2 && options.activation != Activation::kGelu &&
      (!options.bias.defined() ||
       (options.bias.is_contiguous() && alignment_of(options.bias.data_ptr(), 16) == 16));
  if (vendor && epilogue && !repays_padding(out, a, b) && try_cublas(out, a, b, options)) return;
  if (options.addend.defined()) {
    Expression sum(out.scalar_type());
    const Term scaled = sum.input(options.addend) * sum.input(options.beta);
    (options.bias.defined() ? scaled + sum.input(options.bias) : scaled).write_to(out);
    return multiply_into(out, a, b, {options.alpha, 1, {}, options.activation});
  }
  if (vendor && out.is_cpu() && a.itemsize() == 2) return multiply_widened(out, a, b, options);
  if (vendor && repays_padding(out, a, b)) return multiply_padded(out, a, b, options);

  ProductOptions plain{options.alpha, options.beta};
  if (options.bias.defined()) {
    TENON_ASSERT(!options.beta.toBool());
    out.copy_(options.bias);
    plain.beta = 1;
  }
  if (vendor) {
    multiply_plain(out, a, b, plain);
  } else if (a.is_floating_point()) {
    plain.beta.toBool() ? out.mul_(plain.beta) : out.zero_();
  } else {
    Each each(out);
    const kernel::IntegerProduct work{each.view<3>(a), each.view<3>(b), each.view<3>(out),
                                      plain.alpha.toLong(), plain.beta.toLong()};
    each.run(work, std::to_array(work.out.sizes), {.cost = a.size(-1)});
  }
  activate(out, options.activation);
}

}  // namespace tenon::native
