#include "native/multiply.h"

#include <tenon/functions.h>

#include "native/backends.h"
#include "native/each.h"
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
}

void run_blas(const Tensor& out, const Tensor& a, const Tensor& b, const ProductOptions& options) {
  const std::optional<Matrix> left = as_matrix(a);
  const std::optional<Matrix> right = as_matrix(b);
  if (!left || !right)
    return run_blas(out, left ? a : a.contiguous(), right ? b : b.contiguous(), options);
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
                  options.activation};
  (out.is_cpu() ? gemm_cpu : gemm_cuda)(gemm);
}

// BLAS has no 16-bit types, so the product is in float32 and narrowed once.
void multiply_widened(const Tensor& out, const Tensor& a, const Tensor& b,
                      const ProductOptions& options) {
  const bool reads_out = options.beta.toBool() || out.scalar_type() == kFloat;
  const Tensor wide = reads_out ? out.to(kFloat) : out.new_empty(out.sizes(), kFloat);
  multiply_into(wide, a.to(kFloat), b.to(kFloat), options);
  out.copy_(wide);
}

}  // namespace

void multiply_into(const Tensor& out, const Tensor& a, const Tensor& b,
                   const ProductOptions& options) {
  const bool vendor = a.is_floating_point() && a.size(-1) > 0;
  if (vendor && out.is_cpu() && a.itemsize() == 2) return multiply_widened(out, a, b, options);
  // cuBLASLt's epilogues need a dense bias, and few of its float64 and vector kernels have any.
  const bool epilogue =
      out.is_cuda() && a.scalar_type() != kDouble && a.scalar_type() == out.scalar_type() &&
      out.size(-1) > 1 && out.dim() == 2 &&
      (!options.bias.defined() ||
       (options.bias.is_contiguous() && alignment_of(options.bias.data_ptr(), 16) == 16));
  if (vendor && epilogue) return run_blas(out, a, b, options);

  ProductOptions plain{options.alpha, options.beta};
  if (options.bias.defined()) {
    TENON_ASSERT(!options.beta.toBool());
    out.copy_(options.bias);
    plain.beta = 1;
  }
  if (vendor) {
    run_blas(out, a, b, plain);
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
