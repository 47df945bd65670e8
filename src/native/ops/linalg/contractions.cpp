// Products of vectors and tensors, most of them as matrix products.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/complex_value.h"

namespace tenon::native {
namespace {

void check_rank(const char* name, const Tensor& tensor, int64_t rank) {
  TENON_CHECK(tensor.dim() == rank, "expected {} to have {} dimensions, got shape {}", name, rank,
              tensor.sizes());
}

// Returns `tensor` as a matrix whose columns are its `summed` dimensions, and whose rows are the
// others. It appends the sizes of those others to `kept_sizes`.
Tensor as_matrix(const Tensor& tensor, IntArrayRef summed, Shape& kept_sizes) {
  const uint64_t mask = dim_mask(summed, tensor.dim());
  Shape order;
  int64_t rows = 1;
  int64_t columns = 1;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (has_dim(mask, dim)) {
      columns *= tensor.size(dim);
      continue;
    }
    rows *= tensor.size(dim);
    order.push_back(dim);
    kept_sizes.push_back(tensor.size(dim));
  }
  order.append(summed);
  return tensor.permute(order).reshape({rows, columns});
}

}  // namespace

Tensor dot(const Tensor& self, const Tensor& tensor) {
  check_rank("self", self, 1);
  check_rank("tensor", tensor, 1);
  return self.matmul(tensor);
}

Tensor vdot(const Tensor& self, const Tensor& other) { return native::dot(self.conj(), other); }

Tensor linalg_cross(const Tensor& self, const Tensor& other, int64_t dim) {
  check_same_dtype("other", other, "self", self);
  TENON_CHECK(self.dim() == other.dim() && self.size(dim) == 3 && other.size(dim) == 3,
              "expected tensors of one rank with the size 3 at dim {}, got shapes {} and {}", dim,
              self.sizes(), other.sizes());
  Shape shape(self.sizes());
  TENON_CHECK(broadcast_into(shape, other.sizes()),
              "expected other to broadcast with shape {}, got shape {}", self.sizes(),
              other.sizes());
  Tensor out = self.new_empty(shape);
  const std::vector<Tensor> a = self.unbind(dim), b = other.unbind(dim);
  if (!self.is_floating_point()) {
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3, k = (i + 2) % 3;
      out.select(dim, i).copy_(a[j] * b[k] - a[k] * b[j]);
    }
    return out;
  }
  const std::vector<Tensor> results = out.unbind(dim);
  KernelProgram program(results[0]);
  const KernelValue x[] = {program.load(a[0]), program.load(a[1]), program.load(a[2])};
  const KernelValue y[] = {program.load(b[0]), program.load(b[1]), program.load(b[2])};
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    program.store(results[i], x[j] * y[k] - x[k] * y[j]);
  }
  program.run();
  return out;
}

Tensor cross(const Tensor& self, const Tensor& other, std::optional<int64_t> dim) {
  const IntArrayRef sizes = self.sizes();
  const int64_t first = std::ranges::find(sizes, 3) - sizes.begin();
  TENON_CHECK(dim || first < self.dim(), "expected a dimension of size 3, got shape {}",
              self.sizes());
  return tenon::linalg_cross(self, other, dim.value_or(first));
}

Tensor mv(const Tensor& self, const Tensor& vec) {
  check_rank("self", self, 2);
  check_rank("vec", vec, 1);
  return self.matmul(vec);
}

Tensor addmv(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
             const Scalar& alpha) {
  check_rank("vec", vec, 1);
  return self.unsqueeze(-1).addmm(mat, vec.unsqueeze(1), beta, alpha).squeeze(1);
}

Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
              const Scalar& alpha) {
  bmm_meta(batch1, batch2);  // This only checks the batches.
  return self.addmm(batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1), beta, alpha);
}

Tensor outer(const Tensor& self, const Tensor& vec2) {
  check_rank("self", self, 1);
  check_rank("vec2", vec2, 1);
  return self.unsqueeze(1).mul(vec2);
}

Tensor tensordot(const Tensor& self, const Tensor& other, IntArrayRef dims_self,
                 IntArrayRef dims_other) {
  TENON_CHECK(dims_self.size() == dims_other.size(),
              "expected as many dims_other as dims_self {}, got {}", dims_self, dims_other);
  Shape left(self.sizes());
  Shape right(other.sizes());
  for (size_t i = 0; i < dims_self.size(); ++i) {
    Shape common{self.size(dims_self[i])};
    TENON_CHECK(broadcast_into(common, other.size(dims_other[i])),
                "expected dims {} of shape {} to match dims {} of shape {}", dims_other,
                other.sizes(), dims_self, self.sizes());
    left[wrap_dim(dims_self[i], self.dim())] = common[0];
    right[wrap_dim(dims_other[i], other.dim())] = common[0];
  }
  Shape shape;
  const Tensor rows = as_matrix(self.expand(left), dims_self, shape);
  const Tensor columns = as_matrix(other.expand(right), dims_other, shape).t();
  return rows.mm(columns).view(shape);
}

Tensor inner(const Tensor& self, const Tensor& other) {
  if (self.dim() == 0 || other.dim() == 0) return self.mul(other);
  TENON_CHECK(self.size(-1) == other.size(-1),
              "expected other to have the last size of shape {}, got shape {}", self.sizes(),
              other.sizes());
  return native::tensordot(self, other, -1, -1);
}

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias) {
  check_rank("weight", weight, 3);
  check_same_dtype("input2", input2, "input1", input1);
  Shape shape(with_a_dim(input1).sizes());
  shape.back() = weight.size(1);
  check_shape("input1", input1, shape);
  shape.back() = weight.size(2);
  check_shape("input2", input2, shape);
  Tensor out = native::tensordot(input1, weight, -1, 1).matmul(input2.unsqueeze(-1)).squeeze(-1);
  if (!bias.defined()) return out;
  check_shape("bias", bias, weight.size(0));
  return out.add_(bias);
}

// This is an einsum with a letter for each dimension.
Tensor trilinear(const Tensor& i1, const Tensor& i2, const Tensor& i3, IntArrayRef expand1,
                 IntArrayRef expand2, IntArrayRef expand3, IntArrayRef sumdim, int64_t unroll_dim) {
  const int64_t rank = i1.dim() + std::ssize(expand1);
  TENON_CHECK(rank <= 26, "expected at most 26 dimensions, got {}", rank);
  TENON_CHECK(unroll_dim >= 0 && unroll_dim < rank, "expected unroll_dim in [0, {}], got {}",
              rank - 1, unroll_dim);
  check_rank("i2", i2, rank - std::ssize(expand2));
  check_rank("i3", i3, rank - std::ssize(expand3));
  const auto letters_without = [&](uint64_t dims) {
    std::string letters;
    for (int64_t dim = 0; dim < rank; ++dim) {
      if (!has_dim(dims, dim)) letters += static_cast<char>('a' + dim);
    }
    return letters;
  };
  const uint64_t first = dim_mask(expand1, rank, "expand1");
  const uint64_t second = dim_mask(expand2, rank, "expand2");
  const uint64_t third = dim_mask(expand3, rank, "expand3");
  TENON_CHECK((first & second & third) == 0, "expected each dimension to be in some operand");
  const std::string equation =
      fmt::format("{},{},{}->{}", letters_without(first), letters_without(second),
                  letters_without(third), letters_without(dim_mask(sumdim, rank, "sumdim")));
  return tenon::einsum(equation, {i1, i2, i3}).contiguous();
}

Tensor linalg_vecdot(const Tensor& x, const Tensor& y, int64_t dim) {
  check_same_dtype("y", y, "x", x);
  Shape shape(x.sizes());
  TENON_CHECK(broadcast_into(shape, y.sizes()),
              "expected y to broadcast with shape {}, got shape {}", x.sizes(), y.sizes());
  dim = wrap_dim(dim, std::ssize(shape));
  if (shape.empty()) return x.conj().mul(y);
  KernelProgram program(shape, uint64_t{1} << dim, toRealValueType(x.scalar_type()), x.device());
  shape[dim] = 1;
  const Tensor out = x.new_empty(shape);
  store_complex(program, out, row_sum(conj(load_complex(program, x)) * load_complex(program, y)));
  program.run();
  return out.squeeze(dim);
}

}  // namespace tenon::native
