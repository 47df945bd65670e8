// The matrix product operators.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/gemm_routing.h"

namespace tenon::native {
namespace {

TensorSpec product_spec(int64_t rank, const char* a_name, const Tensor& a, const char* b_name,
                        const Tensor& b) {
  TENON_CHECK(a.dim() == rank, "expected {} to have {} dimensions, got shape {}", a_name, rank,
              a.sizes());
  TENON_CHECK(b.dim() == rank && b.size(-2) == a.size(-1) && (rank == 2 || b.size(0) == a.size(0)),
              "expected {} to fit {} of shape {}, got shape {}", b_name, a_name, a.sizes(),
              b.sizes());
  check_same_dtype(b_name, b, a_name, a);
  TensorSpec spec{a.sizes(), a.scalar_type()};
  spec.shape.back() = b.size(-1);
  return spec;
}

TensorSpec with_addend(const TensorSpec& spec, const Tensor& self) {
  TENON_CHECK(self.scalar_type() == spec.dtype,
              "expected self of dtype {} like the matrices, got {}", spec.dtype, self.dtype());
  TENON_CHECK(broadcasts_to(self.sizes(), spec.shape),
              "expected self to broadcast to shape {}, got shape {}", spec.shape, self.sizes());
  return spec;
}

TensorSpec with_dtype(TensorSpec spec, ScalarType out_dtype) {
  TENON_CHECK(
      out_dtype == spec.dtype || (out_dtype == kFloat && compute_dtype(spec.dtype) == kFloat),
      "expected an out_dtype of {}, or float32 for 16-bit floats, got {}", spec.dtype, out_dtype);
  spec.dtype = out_dtype;
  return spec;
}

// Computes beta * self + alpha * a * b. A row vector goes into the GEMM's epilogue as a bias.
void add_product(const Tensor& self, const Tensor& a, const Tensor& b, ProductOptions options,
                 const Tensor& out) {
  const bool is_bias =
      self.dim() == 1 && self.numel() == out.size(-1) && self.scalar_type() == out.scalar_type();
  if (is_bias && options.beta.equal(1)) {
    options.bias = self;
    options.beta = 0;
  } else if (options.beta.toBool()) {
    out.copy_(self);
  }
  multiply_into(out, a, b, options);
}

// Reshapes [..., k] to [rows, k].
Tensor as_rows(const Tensor& tensor) {
  return tensor.reshape({product(tensor.sizes().slice(0, tensor.dim() - 1)), tensor.size(-1)});
}

Tensor with_leading_sizes(const Tensor& matrix, const Tensor& model) {
  Shape shape(model.sizes());
  shape.back() = matrix.size(1);
  return matrix.view(shape);
}

}  // namespace

TensorSpec mm_meta(const Tensor& self, const Tensor& mat2) {
  return product_spec(2, "self", self, "mat2", mat2);
}
TensorSpec bmm_meta(const Tensor& self, const Tensor& mat2) {
  return product_spec(3, "self", self, "mat2", mat2);
}
void mm_kernel(const Tensor& self, const Tensor& mat2, const Tensor& out) {
  multiply_into(out, self, mat2);
}

TensorSpec addmm_meta(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar&,
                      const Scalar&) {
  return with_addend(product_spec(2, "mat1", mat1, "mat2", mat2), self);
}

TensorSpec baddbmm_meta(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
                        const Scalar&, const Scalar&) {
  return with_addend(product_spec(3, "batch1", batch1, "batch2", batch2), self);
}

void addmm_kernel(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                  const Scalar& alpha, const Tensor& out) {
  add_product(self, mat1, mat2, {alpha, beta}, out);
}

TensorSpec mm_meta(const Tensor& self, const Tensor& mat2, ScalarType out_dtype) {
  return with_dtype(mm_meta(self, mat2), out_dtype);
}
TensorSpec bmm_meta(const Tensor& self, const Tensor& mat2, ScalarType out_dtype) {
  return with_dtype(bmm_meta(self, mat2), out_dtype);
}
void mm_kernel(const Tensor& self, const Tensor& mat2, ScalarType, const Tensor& out) {
  multiply_into(out, self, mat2);
}

TensorSpec addmm_meta(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                      ScalarType out_dtype, const Scalar&, const Scalar&) {
  const TensorSpec spec = product_spec(2, "mat1", mat1, "mat2", mat2);
  with_addend(self.scalar_type() == out_dtype ? with_dtype(spec, out_dtype) : spec, self);
  return with_dtype(spec, out_dtype);
}

TensorSpec baddbmm_meta(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
                        ScalarType out_dtype, const Scalar&, const Scalar&) {
  const TensorSpec spec = product_spec(3, "batch1", batch1, "batch2", batch2);
  with_addend(self.scalar_type() == out_dtype ? with_dtype(spec, out_dtype) : spec, self);
  return with_dtype(spec, out_dtype);
}

void addmm_kernel(const Tensor& self, const Tensor& mat1, const Tensor& mat2, ScalarType,
                  const Scalar& beta, const Scalar& alpha, const Tensor& out) {
  add_product(self, mat1, mat2, {alpha, beta}, out);
}

TensorSpec addmm_activation_meta(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                                 const Scalar& beta, const Scalar& alpha, bool use_gelu) {
  if (use_gelu) check_dtype("self", self, kFloatingDtypes);
  return addmm_meta(self, mat1, mat2, beta, alpha);
}

void addmm_activation_kernel(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                             const Scalar& beta, const Scalar& alpha, bool use_gelu,
                             const Tensor& out) {
  const Activation gelu = out.is_cuda() ? Activation::kGeluTanh : Activation::kGelu;
  add_product(self, mat1, mat2,
              {.alpha = alpha, .beta = beta, .activation = use_gelu ? gelu : Activation::kRelu},
              out);
}

Tensor matmul(const Tensor& self, const Tensor& other) {
  const auto fits = [&] { return self.size(-1) == other.size(other.dim() == 1 ? 0 : -2); };
  TENON_CHECK(self.dim() > 0 && other.dim() > 0 && fits(),
              "expected other to fit self of shape {}, got shape {}", self.sizes(), other.sizes());
  check_same_dtype("other", other, "self", self);
  if (other.dim() == 1) return native::matmul(self, other.unsqueeze(1)).squeeze(-1);
  if (other.dim() == 2)
    return self.dim() == 2 ? self.mm(other) : with_leading_sizes(as_rows(self).mm(other), self);
  if (self.dim() == 1) return native::matmul(self.unsqueeze(0), other).squeeze(-2);

  Shape batch(self.sizes().slice(0, self.dim() - 2));
  TENON_CHECK(broadcast_into(batch, other.sizes().slice(0, other.dim() - 2)),
              "expected the batch of other to broadcast with self of shape {}, got shape {}",
              self.sizes(), other.sizes());
  const auto batched = [&](int64_t rows, int64_t columns) {
    Shape shape = batch;
    shape.append({rows, columns});
    return shape;
  };
  const auto stacked = [&](const Tensor& side) {
    return side.expand(batched(side.size(-2), side.size(-1)))
        .reshape({product(batch), side.size(-2), side.size(-1)});
  };
  return stacked(self).bmm(stacked(other)).view(batched(self.size(-2), other.size(-1)));
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  TENON_CHECK(input.dim() > 0 && (weight.dim() == 1 || weight.dim() == 2) &&
                  weight.size(-1) == input.size(-1),
              "expected a weight [out, in] that fits input of shape {}, got shape {}",
              input.sizes(), weight.sizes());
  check_same_dtype("weight", weight, "input", input);
  check_same_dtype("bias", bias, "input", input);
  if (!bias.defined()) return native::matmul(input, weight.t());
  const bool plain = weight.dim() == 2 && bias.dim() == 1;
  TENON_CHECK(!plain || broadcasts_to(bias.sizes(), weight.size(0)),
              "expected a bias of shape [{}], got {}", weight.size(0), bias.sizes());
  if (!plain) return native::matmul(input, weight.t()).add_(bias);
  if (input.dim() == 2) return bias.addmm(input, weight.t());
  return with_leading_sizes(bias.addmm(as_rows(input), weight.t()), input);
}

}  // namespace tenon::native
