// The grouped matrix product, in which a tensor of offsets says where each group ends.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/blas.h"

namespace tenon::native {
namespace {

// Returns where each group starts, and then where the last one ends.
std::vector<int64_t> bounds_of(const Tensor& offs, int64_t length) {
  const Tensor ends = offs.to(TensorOptions(kLong).device(kCPU)).contiguous();
  std::vector<int64_t> bounds{0};
  for (const int64_t end : IntArrayRef(ends.data_ptr<int64_t>(), ends.numel())) {
    TENON_CHECK(end >= bounds.back() && end <= length,
                "expected offs that rise from 0 to at most {}, got {} after {}", length, end,
                bounds.back());
    bounds.push_back(end);
  }
  return bounds;
}

// A 3-d operand has a matrix for each group. Without one, the offsets alone count the groups.
int64_t count_groups(const Tensor& self, const Tensor& mat2, const Tensor& offs) {
  if (self.dim() == 3) return self.size(0);
  return mat2.dim() == 3 ? mat2.size(0) : offs.numel();
}

}  // namespace

Tensor grouped_mm(const Tensor& self, const Tensor& mat2, const Tensor& offs, const Tensor& bias,
                  std::optional<ScalarType> out_dtype) {
  TENON_CHECK(std::min(self.dim(), mat2.dim()) >= 2 && std::max(self.dim(), mat2.dim()) <= 3 &&
                  self.size(-1) == mat2.size(-2),
              "expected matrices, or stacks of them, that can be multiplied, got shapes {} and {}",
              self.sizes(), mat2.sizes());
  check_same_dtype("mat2", mat2, "self", self);
  TENON_CHECK(!bias.defined() && out_dtype.value_or(self.scalar_type()) == self.scalar_type(),
              "expected no bias, and no out_dtype but that of self");
  const bool cuts_self = self.dim() == 2, cuts_mat2 = mat2.dim() == 2;
  TENON_CHECK(offs.defined() == (cuts_self || cuts_mat2),
              "expected offs exactly when self or mat2 has 2 dimensions");
  if (!offs.defined()) return self.bmm(mat2);
  check_dtype("offs", offs, dtype_set(kInt, kLong));
  const int64_t groups = count_groups(self, mat2, offs);
  check_shape("offs", offs, groups);

  // Two 2-d operands are cut along the summed dimension, and each group gives a whole matrix.
  // Otherwise each group gives some rows or columns, and those past the last group stay 0.
  const bool cuts_sum = cuts_self && cuts_mat2;
  Tensor out = cuts_sum ? self.new_empty({groups, self.size(0), mat2.size(1)})
                        : self.new_empty({self.size(-2), mat2.size(-1)});
  if (out.is_meta()) return out;
  const bool is_on_gpu = out.is_cuda() && offs.device() == out.device() && out.numel() > 0;
  if (is_on_gpu && !cuts_mat2 && try_grouped_gemm_cuda(self, mat2, offs, out)) return out;
  const int64_t dim = cuts_mat2 ? 1 : 0;
  const std::vector<int64_t> bounds = bounds_of(offs, cuts_sum ? self.size(1) : out.size(dim));
  if (!cuts_sum) out.slice(dim, bounds.back()).zero_();
  for (int64_t group = 0; group < groups; ++group) {
    const auto cut = [&](const Tensor& tensor, int64_t along) {
      return tensor.slice(along, bounds[group], bounds[group + 1]);
    };
    if (cuts_sum) {
      tenon::mm_out(out[group], cut(self, 1), cut(mat2, 0));
    } else if (cuts_self) {
      tenon::mm_out(cut(out, 0), cut(self, 0), mat2[group]);
    } else {
      tenon::mm_out(cut(out, 1), self[group], cut(mat2, 1));
    }
  }
  return out;
}

}  // namespace tenon::native
