// Products of quantised matrices.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/integer_products.h"
#include "native/engines/quantized_products.h"
#include "native/engines/quantized_weights.h"

namespace tenon::native {
namespace {

constexpr int64_t kScaleBlock = 128;

void check_factors(const Tensor& self, const Tensor& mat2) {
  TENON_CHECK(self.dim() == 2 && mat2.dim() == 2 && self.size(1) == mat2.size(0),
              "expected matrices that can be multiplied, got shapes {} and {}", self.sizes(),
              mat2.sizes());
}

// Holds an operand of `_scaled_mm` with the summed dimension last, and its scales.
struct Factor {
  Factor(const char* name, const Tensor& matrix, const Tensor& scales)
      : matrix(matrix), scales(scales) {
    check_dtype(name, scales, dtype_set(kFloat));
    const auto covers = [&](int64_t dim) {
      return scales.size(dim) == ceil_div(matrix.size(dim), kScaleBlock);
    };
    TENON_CHECK(scales.numel() == 1 ||
                    (scales.dim() == 2 && (scales.size(0) == matrix.size(0) || covers(0)) &&
                     (scales.size(1) == 1 || covers(1))),
                "expected {} to be one number, or a matrix with one for each line or each block of "
                "{}, got {} numbers for {} lines of {}",
                name, kScaleBlock, scales.numel(), matrix.size(0), matrix.size(1));
  }

  bool has_blocks() const {
    return scales.numel() != 1 && scales.sizes() != IntArrayRef({matrix.size(0), 1});
  }

  Tensor expanded() const {
    Tensor repeated = scales;
    for (int64_t dim = 0; dim < scales.dim(); ++dim) {
      if (scales.size(dim) != 1 && scales.size(dim) != matrix.size(dim))
        repeated = repeated.repeat_interleave(kScaleBlock, dim).narrow(dim, 0, matrix.size(dim));
    }
    return matrix.to(kFloat).mul_(repeated);
  }

  Tensor matrix, scales;
};

std::array<Factor, 2> factors_of(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                                 const Tensor& scale_b) {
  return {Factor("scale_a", self, scale_a),
          Factor("scale_b", mat2.t(), scale_b.dim() == 2 ? scale_b.t() : scale_b)};
}

void check_int4_scales(const Tensor& self, int64_t rows, int64_t group_size, const Tensor& scales) {
  TENON_CHECK(std::has_single_bit<uint64_t>(group_size) && group_size >= 32 && group_size <= 256 &&
                  self.size(1) % group_size == 0,
              "expected a qGroupSize of 32, 64, 128 or 256 that divides {}, got {}", self.size(1),
              group_size);
  check_same_dtype("qScaleAndZeros", scales, "self", self);
  check_shape("qScaleAndZeros", scales, {self.size(1) / group_size, rows, 2});
}

void multiply_int4(const Tensor& out, const Tensor& self, QuantizedWeight::Layout layout,
                   const Tensor& values, const Tensor& scales) {
  if (self.size(1) == 0) {
    out.zero_();
    return;
  }
  multiply_quantized_into(
      out, self, {layout, out.size(1), self.size(1), values.contiguous(), scales.transpose(0, 1)});
}

}  // namespace

TensorSpec int_mm_meta(const Tensor& self, const Tensor& mat2) {
  check_factors(self, mat2);
  check_dtype("mat2", mat2, dtype_set(kChar));
  return {{self.size(0), mat2.size(1)}, kInt};
}

void int_mm_kernel(const Tensor& self, const Tensor& mat2, const Tensor& out) {
  multiply_integers_into(out, self, mat2.t());
}

TensorSpec scaled_mm_meta(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                          const Tensor& scale_b, const Tensor& bias, const Tensor& scale_result,
                          std::optional<ScalarType> out_dtype, bool) {
  check_factors(self, mat2);
  check_dtype("mat2", mat2, kFloat8Dtypes);
  factors_of(self, mat2, scale_a, scale_b);
  if (bias.defined()) {
    check_dtype("bias", bias, kFloatingDtypes);
    TENON_CHECK(bias.numel() == mat2.size(1), "expected a bias of {} elements, got shape {}",
                mat2.size(1), bias.sizes());
  }
  TENON_CHECK(!scale_result.defined() ||
                  (scale_result.numel() == 1 && scale_result.scalar_type() == kFloat),
              "expected scale_result to be one float32");
  const ScalarType dtype = out_dtype.value_or(self.scalar_type());
  TENON_CHECK(isFloatingType(dtype), "expected a floating out_dtype, got {}", dtype);
  return {{self.size(0), mat2.size(1)}, dtype};
}

void scaled_mm_kernel(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                      const Tensor& scale_b, const Tensor& bias, const Tensor& scale_result,
                      std::optional<ScalarType>, bool use_fast_accum, const Tensor& out) {
  const auto [a, b] = factors_of(self, mat2, scale_a, scale_b);
  const Tensor added = bias.defined() ? bias.flatten() : bias;
  if (a.has_blocks() || b.has_blocks()) {
    out.copy_(
        tenon::linear(a.expanded(), b.expanded(), added.defined() ? added.to(kFloat) : added));
    return;
  }
  const Tensor sums = out.element_size() > 1 ? out : out.new_empty(out.sizes(), kFloat);
  multiply_float8_into(sums, {a.matrix, a.scales.contiguous()}, {b.matrix, b.scales.contiguous()},
                       use_fast_accum, {.bias = added});
  if (!sums.is_same(out))
    out.copy_(scale_result.defined() ? sums.div_(scale_result.view(IntArrayRef())) : sums);
}

TensorSpec weight_int8pack_mm_meta(const Tensor& self, const Tensor& mat2, const Tensor& scales) {
  TENON_CHECK(self.dim() == 2 && mat2.dim() == 2 && self.size(1) == mat2.size(1),
              "expected matrices with rows of one length, got shapes {} and {}", self.sizes(),
              mat2.sizes());
  check_dtype("mat2", mat2, dtype_set(kChar));
  check_dtype("scales", scales, kFloatingDtypes);
  check_shape("scales", scales, mat2.size(0));
  return {{self.size(0), mat2.size(0)}, self.scalar_type()};
}

void weight_int8pack_mm_kernel(const Tensor& self, const Tensor& mat2, const Tensor& scales,
                               const Tensor& out) {
  multiply_quantized_into(
      out, self, {QuantizedWeight::kBytes, mat2.size(0), mat2.size(1), mat2.contiguous(), scales});
}

TensorSpec convert_weight_to_int4pack_meta(const Tensor& self, int64_t inner_tiles) {
  TENON_CHECK(inner_tiles == 2 || inner_tiles == 4 || inner_tiles == 8,
              "expected innerKTiles of 2, 4 or 8, got {}", inner_tiles);
  TENON_CHECK(self.dim() == 2 && self.size(1) % (8 * inner_tiles) == 0,
              "expected a matrix whose rows are a multiple of {} bytes, got shape {}",
              8 * inner_tiles, self.sizes());
  return {{ceil_div(self.size(0), 8), self.size(1) / (8 * inner_tiles), 32, inner_tiles / 2}, kInt};
}

void convert_weight_to_int4pack_kernel(const Tensor& self, int64_t, const Tensor& out) {
  pack_tiles_into(out, self);
}

TensorSpec weight_int4pack_mm_meta(const Tensor& self, const Tensor& mat2, int64_t group_size,
                                   const Tensor& scales) {
  check_dtype("mat2", mat2, dtype_set(kInt));
  TENON_CHECK(self.dim() == 2 && mat2.dim() == 4 && mat2.size(2) == 32 &&
                  (mat2.size(3) == 1 || mat2.size(3) == 2 || mat2.size(3) == 4) &&
                  mat2.size(1) * mat2.size(3) * 32 == self.size(1),
              "expected a matrix, and a result of _convert_weight_to_int4pack with rows as long, "
              "got shapes {} and {}",
              self.sizes(), mat2.sizes());
  check_int4_scales(self, 8 * mat2.size(0), group_size, scales);
  return {{self.size(0), 8 * mat2.size(0)}, self.scalar_type()};
}

void weight_int4pack_mm_kernel(const Tensor& self, const Tensor& mat2, int64_t,
                               const Tensor& scales, const Tensor& out) {
  multiply_int4(out, self, QuantizedWeight::kTiles, mat2, scales);
}

TensorSpec convert_weight_to_int4pack_for_cpu_meta(const Tensor& self, int64_t) {
  TENON_CHECK(self.dim() == 2 && self.size(0) % 16 == 0 && self.size(1) % 2 == 0,
              "expected a matrix of a multiple of 16 rows of even length, got shape {}",
              self.sizes());
  return {{self.size(0), self.size(1) / 2}, kByte};
}

void convert_weight_to_int4pack_for_cpu_kernel(const Tensor& self, int64_t, const Tensor& out) {
  out.copy_(packed_in_blocks(self.to(kByte).bitwise_and_(15)));
}

TensorSpec weight_int4pack_mm_for_cpu_meta(const Tensor& self, const Tensor& mat2,
                                           int64_t group_size, const Tensor& scales) {
  check_dtype("mat2", mat2, dtype_set(kByte));
  TENON_CHECK(self.dim() == 2 && mat2.dim() == 2 && mat2.size(0) % 2 == 0 &&
                  2 * mat2.size(1) == self.size(1),
              "expected a matrix, and a result of _convert_weight_to_int4pack_for_cpu with rows as "
              "long, got shapes {} and {}",
              self.sizes(), mat2.sizes());
  check_int4_scales(self, mat2.size(0), group_size, scales);
  return {{self.size(0), mat2.size(0)}, self.scalar_type()};
}

void weight_int4pack_mm_for_cpu_kernel(const Tensor& self, const Tensor& mat2, int64_t,
                                       const Tensor& scales, const Tensor& out) {
  multiply_int4(out, self, QuantizedWeight::kBlocks, mat2, scales);
}

}  // namespace tenon::native
