// Softmax and its logarithm.
#include <tenon/functions.h>

#include "native/backends.h"
#include "native/declarations.h"

namespace tenon::native {
namespace {

// The kernels take dense rows, so any other dimension is moved last and back.
void run_softmax(RowOperation operation, const Tensor& self, int64_t dim, const Tensor& out) {
  const Tensor input = self.transpose(dim, -1).contiguous();
  const Tensor wanted = out.transpose(dim, -1);
  const Tensor result = wanted.is_contiguous() ? wanted : wanted.new_empty(wanted.sizes());
  (self.is_cpu() ? map_rows_cpu
                 : map_rows_cuda)({operation, self.dim() == 0 ? 1 : self.size(dim), input, result});
  wanted.copy_(result);
}

Tensor with_dtype(Tensor (*operation)(const Tensor&, int64_t, bool), const Tensor& self,
                  int64_t dim, std::optional<ScalarType> dtype) {
  const bool widens = dtype == kFloat && self.is_floating_point() && self.itemsize() == 2;
  return operation(widens || !dtype ? self : self.to(*dtype), dim, widens);
}

}  // namespace

TensorSpec row_softmax_meta(const Tensor& self, int64_t dim, bool half_to_float) {
  wrap_dim(dim, self.dim());
  TENON_CHECK(!half_to_float || self.itemsize() == 2,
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
  return self.softmax(dim, dtype).masked_fill_(self.isneginf().all(dim, /*keepdim=*/true), 0);
}

}  // namespace tenon::native
