// Softmax, its logarithm, and their gradients.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/kernel_program.h"
#include "native/engines/rows.h"

namespace tenon::native {
namespace {

void run_softmax(RowOperation operation, const Tensor& self, int64_t dim, const Tensor& out) {
  if (const Tensor rows = out.transpose(dim, -1); rows.is_contiguous()) {
    const int64_t length = self.dim() == 0 ? 1 : self.size(dim);
    return map_rows({operation, length, self.transpose(dim, -1).contiguous(), rows});
  }
  KernelProgram program(self, dim_mask(dim, self.dim()));
  const KernelValue x = program.load(self), top = row_max(x);
  const bool is_safe = operation == RowOperation::kSafeSoftmax;
  const KernelValue shifted =
      x -
      (is_safe ? select(top < -largest_finite(compute_dtype(self.scalar_type())), 0, top) : top);
  const KernelValue power = exp(shifted), total = row_sum(power);
  // A total is at least 1, unless the whole row is -inf.
  program.store(out, operation == RowOperation::kLogSoftmax
                         ? shifted - log(total)
                         : power * (1 / (is_safe ? larger(total, 1) : total)));
  program.run();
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
  KernelProgram program(output, dim_mask(dim, output.dim()));
  const KernelValue grad = program.load(grad_output), probability = program.load(output);
  program.store(out, scaled_difference(grad, row_sum(grad * probability), probability));
  program.run();
  return out;
}

Tensor log_softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                            ScalarType input_dtype) {
  Tensor out = new_gradient(grad_output, output, dim, input_dtype);
  KernelProgram program(output, dim_mask(dim, output.dim()));
  const KernelValue grad = program.load(grad_output);
  program.store(out, multiply_add(exp(program.load(output)), 0 - row_sum(grad), grad));
  program.run();
  return out;
}

}  // namespace tenon::native
