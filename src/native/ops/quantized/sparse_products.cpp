// Products with 2:4 sparsity.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cusparselt_wrappers.h"
#include "native/engines/integer_products.h"

namespace tenon::native {
namespace {

bool is_dense(const Tensor& matrix) {
  return matrix.is_contiguous() && alignment_of(impl(matrix).data(), 16) == 16;
}
Tensor dense(const Tensor& tensor) {
  return is_dense(tensor) ? tensor : tensor.clone(MemoryFormat::Contiguous);
}

// cuSPARSELt's tiles take whole multiples of 32 bytes.
void check_tiles(const char* name, int64_t rows, int64_t columns, const Tensor& like) {
  const int64_t unit = 32 / like.element_size();
  TENON_CHECK(rows > 0 && columns > 0 && rows % unit == 0 && columns % unit == 0,
              "expected {} to have sizes that are multiples of {}, got {} by {}", name, unit, rows,
              columns);
}

// The vectors broadcast once they have the sizes `along_rows`. Integers round and saturate.
void finish(const Tensor& out, const Tensor& sums, const Tensor& alpha, const Tensor& bias,
            IntArrayRef along_rows) {
  const Tensor factors = alpha.defined() ? alpha.reshape(along_rows) : alpha,
               shifts = bias.defined() ? bias.reshape(along_rows) : bias;
  Expression e(out.scalar_type() == kInt ? kDouble : kFloat, out.scalar_type());
  Term value = e.input(sums);
  if (factors.defined()) value = value * e.input(factors);
  if (shifts.defined()) value = value + e.input(shifts);
  const DtypeRange& range = dtype_range(out.scalar_type());
  if (!out.is_floating_point())
    value = quantized(
        value, {1, 0, static_cast<int64_t>(range.lowest), static_cast<int64_t>(range.largest)});
  value.write_to(out);
}

}  // namespace

Tensor cslt_compress(const Tensor& input) {
  TENON_CHECK(input.dim() == 2, "expected a matrix, got shape {}", input.sizes());
  check_tiles("input", input.size(0), input.size(1), input);
  const Tensor matrix = dense(input);
  Tensor compressed = cusparselt_compress(matrix);
  // cuSPARSELt would drop elements without a word.
  const int64_t group = input.scalar_type() == kFloat ? 2 : 4;
  TENON_CHECK(
      matrix.ne(0).view({-1, group}).sum(1, /*keepdim=*/false, kByte).max().item<int64_t>() <=
          group / 2,
      "expected at most {} of every {} elements of a row to differ from 0; prune the matrix first",
      group / 2, group);
  return compressed;
}

Tensor cslt_sparse_mm(const Tensor& compressed, const Tensor& factor, const Tensor& bias,
                      const Tensor& alpha, std::optional<ScalarType> out_dtype,
                      bool transpose_result, int64_t alg_id, int64_t split_k,
                      int64_t split_k_mode) {
  TENON_CHECK(compressed.dim() == 2 && factor.dim() == 2,
              "expected two matrices, got shapes {} and {}", compressed.sizes(), factor.sizes());
  check_same_dtype("dense_B", factor, "compressed_A", compressed);
  const int64_t rows = compressed.size(0), columns = factor.size(1);
  check_tiles("the sparse matrix", rows, factor.size(0), factor);
  const ScalarType dtype = out_dtype.value_or(factor.scalar_type());
  const bool is_narrow = factor.element_size() == 1;
  TENON_CHECK(is_narrow || dtype == factor.scalar_type(),
              "expected an out_dtype only for int8 or float8, got {} for {}", dtype,
              factor.scalar_type());
  TENON_CHECK(isFloatingType(dtype) || dtype == kInt || dtype == kChar,
              "expected an out_dtype that is floating, int8 or int32, got {}", dtype);
  if (bias.defined()) check_shape("bias", bias, rows);
  if (alpha.defined() && alpha.numel() != 1) check_shape("alpha", alpha, rows);
  const Shape sizes = transpose_result ? Shape{columns, rows} : Shape{rows, columns};
  Tensor out = factor.new_empty(sizes, dtype);
  if (out.is_meta() || out.numel() == 0) return out;
  // What cuSPARSELt's epilogue takes depends on the GPU, so only the plainest bias goes there.
  const bool needs_a_pass = alpha.defined() || (bias.defined() && is_narrow);
  const ScalarType wide = factor.scalar_type() == kChar ? kInt : kFloat;
  const Tensor sums = needs_a_pass && is_narrow ? factor.new_empty(sizes, wide) : out;
  // The tensor cores read bytes along the summed dimension only.
  cusparselt_multiply(
      {.out = transpose_result ? sums.t() : sums,
       .a = dense(compressed),
       .b = is_narrow || is_dense(factor.t()) ? dense(factor.t()).t() : dense(factor),
       .bias = bias.defined() && !needs_a_pass ? dense(bias.to(dtype)) : Tensor(),
       .algorithm = Scalar(alg_id).toInt(),
       .split_k = Scalar(split_k).toInt(),
       .split_k_mode = Scalar(split_k_mode).toInt()});
  if (needs_a_pass) finish(out, sums, alpha, bias, transpose_result ? Shape{-1} : Shape{-1, 1});
  return out;
}

}  // namespace tenon::native
