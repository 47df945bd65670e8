// Softmax, its logarithm, and their gradients.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/expression.h"
#include "native/engines/rows.h"

namespace tenon::native {
namespace {

// The kernels take dense rows, so any other dimension is moved last and back.
void run_softmax(RowOperation operation, const Tensor& self, int64_t dim, const Tensor& out) {
  const Tensor input = self.transpose(dim, -1).contiguous();
  const Tensor wanted = out.transpose(dim, -1);
  const Tensor result = wanted.is_contiguous() ? wanted : wanted.new_empty(wanted.sizes());
  map_rows({operation, self.dim() == 0 ? 1 : self.size(dim), input, result});
  wanted.copy_(result);
}

// Casts self to `dtype` first, unless the kernel can widen a 16-bit float to float32 as it reads.
Tensor with_dtype(Tensor (*operation)(const Tensor&, int64_t, bool), const Tensor& self,
                  int64_t dim, std::optional<ScalarType> dtype) {
  const bool widens = dtype == kFloat && is_16_bit_float(self.scalar_type());
  return operation(widens || !dtype ? self : self.to(*dtype), dim, widens);
}

// Checks a backward operator's arguments, and allocates its result.
Tensor new_gradient(const Tensor& grad_output, const Tensor& output, int64_t dim,
                    ScalarType input_dtype) {
  wrap_dim(dim, output.dim());
  check_shape("grad_output", grad_output, output.sizes());
  check_same_dtype("output", output, "grad_output", grad_output);
  const ScalarType dtype = output.scalar_type();
  TENON_CHECK(
      isFloatingType(input_dtype) && (dtype == input_dtype || dtype == compute_dtype(input_dtype)),
      "expected an input_dtype that gives an output of {}, got {}", output.dtype(), input_dtype);
  return output.new_empty(output.sizes(), input_dtype);
}

}  // namespace

TensorSpec row_softmax_meta(const Tensor& self, int64_t dim, bool half_to_float) {
  wrap_dim(dim, self.dim());
  TENON_CHECK(!half_to_float || is_16_bit_float(self.scalar_type()),
              "expected a 16-bit self for half_to_float, got {}", self.dtype());
  return {self.sizes(), half_to_float ? kFloat : self.scalar_type()};
}

void softmax_kernel(const Tensor& self, int64_t dim, bool, const Tensor& out) {
  run_softmax(RowOperation::kSoftmax, self, dim, out);
}
void log_softmax_kernel(const Tensor& self, int64_t dim, bool, const Tensor& out) {
  run_softmax(RowOperation::kLogSoftmax, self, dim, out);
}

Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return with_dtype(tenon::_softmax, self, dim, dtype);
}
Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return with_dtype(tenon::_log_softmax, self, dim, dtype);
}

Tensor safe_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  const Tensor input = self.to(dtype.value_or(self.scalar_type()));
  check_dtype("self", input, kFloatingDtypes);
  Tensor out = allocate(row_softmax_meta(input, dim, false), self.device());
  const DeviceGuard guard(self.device());
  if (out.numel() > 0 && !out.is_meta()) run_softmax(RowOperation::kSafeSoftmax, input, dim, out);
  return out;
}

Tensor softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                        ScalarType input_dtype) {
  Tensor out = new_gradient(grad_output, output, dim, input_dtype);
  const Tensor total = (widened(grad_output) * output).sum(dim, /*keepdim=*/true);
  Expression e(total.scalar_type(), input_dtype);
  ((e.input(grad_output) - e.input(total)) * e.input(output)).write_to(out);
  return out;
}

Tensor log_softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                            ScalarType input_dtype) {
  Tensor out = new_gradient(grad_output, output, dim, input_dtype);
  const Tensor total = grad_output.sum(dim, /*keepdim=*/true, compute_dtype(input_dtype));
  Expression e(total.scalar_type(), input_dtype);
  (e.input(grad_output) - exp(e.input(output)) * e.input(total)).write_to(out);
  return out;
}

}  // namespace tenon::native
