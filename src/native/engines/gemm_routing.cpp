#include "native/engines/gemm_routing.h"

#include <tenon/functions.h>

#include "native/dispatch/tensor_spec.h"
#include "native/engines/activation.h"
#include "native/engines/blas.h"
#include "native/engines/cpu_layers.h"
#include "native/engines/each.h"
#include "native/engines/expression.h"
#include "native/engines/kernel_program.h"
#include "native/engines/onednn_wrappers.h"
#include "native/portable/direct_product.h"

namespace tenon::native {
namespace {

// Holds the arguments of multiply_into().
struct Product {
  const Tensor &out, &a, &b;
  const ProductOptions& options;

  ScalarType dtype() const { return a.scalar_type(); }
  int64_t rows() const { return out.size(-2); }
  int64_t columns() const { return out.size(-1); }
  int64_t depth() const { return a.size(-1); }
};

enum class Route {
  kOwnCpuKernels,   // The CPU reads both factors where they lie, and applies the epilogue.
  kOneDnn,          // One call to oneDNN does everything.
  kDotProducts,     // A factor is a vector, so the CPU streams the other through a kernel program.
  kCublasEpilogue,  // One call to cuBLASLt does everything.
  kAddendFirst,     // The addend and the bias go into `out`, and the GEMM accumulates into that.
  kWidened,         // The CPU's BLAS lacks 16-bit dtypes, so the GEMM runs on float32 copies.
  kPadded,          // The GEMM runs on copies whose rows are aligned for the tensor cores.
  kShifted,         // Only the result's rows are not aligned, so GEMMs take their aligned parts.
  kPlainGemm,       // A vendor's GEMM runs between separate passes for the bias and the activation.
  kEmptySum,        // The depth is 0, so only the epilogue remains.
  kDirect,          // A portable kernel takes integers, which vendors lack, and tiny matrices.
};

// Returns nothing unless the rows or the columns are dense. The stride of a dimension of size 1
// means nothing, so it becomes whatever BLAS accepts.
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
      return Matrix{device_address(tensor), leading, batch_stride, transposed};
    }
  }
  return std::nullopt;
}

void activate(const Tensor& out, Activation activation) {
  if (activation == Activation::kNone) return;
  Expression expression(out.scalar_type());
  activated(expression.input(out), activation).write_to(out);
}

// Describes the product as a Gemm, from dense copies of the factors if need be, and hands it on.
bool run_gemm(const Product& product, FunctionRef<bool(const Gemm&)> run) {
  const auto& [out, a, b, options] = product;
  const std::optional<Matrix> left = as_matrix(a), right = as_matrix(b), result = as_matrix(out);
  if (!left || !right)
    return run_gemm({out, left ? a : a.contiguous(), right ? b : b.contiguous(), options}, run);
  TENON_ASSERT(result && !result->transposed);
  return run({.batch = out.dim() == 3 ? out.size(0) : 1,
              .m = product.rows(),
              .n = product.columns(),
              .k = product.depth(),
              .a = *left,
              .b = *right,
              .d = *result,
              .dtype = product.dtype(),
              .result_dtype = out.scalar_type(),
              .alpha = options.alpha.toDouble(),
              .beta = options.beta.toDouble(),
              .bias = device_address(options.bias),
              .activation = options.activation,
              .addend = device_address(options.addend),
              .packed = options.packed});
}

bool try_cublas(const Product& product) {
  const DeviceGuard guard(product.out.device());
  return run_gemm(product, &try_gemm_cuda);
}

// oneDNN takes no addend, so it accumulates into a copy of it.
bool try_onednn(const Product& product) {
  const auto& [out, a, b, options] = product;
  if (!options.addend.defined()) return run_gemm(product, &try_onednn_gemm);
  ProductOptions in_place = options;
  in_place.addend.reset();
  out.copy_(options.addend);
  return run_gemm({out, a, b, in_place}, &try_onednn_gemm);
}

bool suits_onednn(const Product& product) {
  // oneDNN generates code for each shape, which is too costly for a small product that comes once.
  constexpr int64_t kLeastMultiplications = 1 << 16;
  const ProductOptions& options = product.options;
  const bool is_large =
      product.rows() * product.columns() * product.depth() >= kLeastMultiplications;
  return product.out.is_cpu() && onednn_takes(product.dtype()) && options.alpha.toBool() &&
         (is_large || options.packed != nullptr) &&
         (!options.bias.defined() || options.bias.is_contiguous());
}

// A GEMM would pack the matrix, which costs more than reading it once. A weight that stays packed
// has no such cost.
bool streams_a_matrix(const Product& product) {
  constexpr int64_t kLeastDepth = 64, kLeastMultiplications = 1 << 14;
  return product.out.is_cpu() && product.options.packed == nullptr &&
         product.options.alpha.toBool() && std::min(product.rows(), product.columns()) == 1 &&
         product.depth() >= kLeastDepth &&
         product.out.numel() * product.depth() >= kLeastMultiplications;
}

bool has_dense_lines(const Tensor& matrix) {
  return matrix.stride(-1) == 1 && (matrix.size(-2) == 1 || matrix.stride(-2) >= matrix.size(-1));
}

bool has_short_side(const Product& product) {
  return std::min(product.rows(), product.columns()) <= 24;
}

// Packing pays only for a large product whose weight is not constant, or for a very short sum.
bool suits_own_cpu_kernels(const Product& product) {
  constexpr int64_t kLeastDepth = 32, kLeastResults = 16;
  const auto& [out, a, b, options] = product;
  return out.is_cpu() && product.dtype() == kFloat && has_wide_vectors() &&
         (options.packed != nullptr || has_short_side(product)) && options.alpha.toBool() &&
         product.depth() >= kLeastDepth && out.numel() >= kLeastResults && has_dense_lines(a) &&
         has_dense_lines(b.mT()) && (!options.bias.defined() || options.bias.is_contiguous());
}

bool multiply_with_own_cpu_kernels(const Product& product) {
  // The kernels stream the second factor, so a matrix by a vector runs transposed.
  if (const auto& [out, a, b, options] = product; product.columns() == 1 && product.rows() > 1 &&
                                                  out.stride(-2) == 1 && !options.bias.defined())
    return multiply_with_own_cpu_kernels({out.mT(), b.mT(), a.mT(), options});
  return run_gemm(product, [&](const Gemm& gemm) {
    has_short_side(product) ? multiply_rows_cpu(gemm) : multiply_panels_cpu(gemm);
    return true;
  });
}

// cuBLASLt's tiles are mostly empty for tiny results, whether those are many or have a great depth.
bool is_too_thin_for_tiles(const Product& product) {
  const int64_t results = product.rows() * product.columns(), depth = product.depth();
  const bool is_tiny = results <= 64 && depth <= 8, is_deep = results <= 16 && depth >= 4096;
  return (is_tiny || is_deep) && product.options.alpha.toBool() &&
         product.out.numel() * depth >= 1 << 16;
}

// A call of a GEMM costs more than such a product.
bool is_tiny_on_cpu(const Product& product) {
  const auto& [out, a, b, options] = product;
  const bool is_plain =
      !options.addend.defined() && options.alpha.toBool() && !is_16_bit_float(product.dtype());
  return out.is_cpu() && out.dim() == 3 && is_plain &&
         product.rows() * product.columns() * product.depth() <= 128;
}

// BLAS's matrix-vector product is faster than a kernel program. Tenon calls it only for float32,
// and not for a single dot product, which it would run on one thread.
bool suits_dot_products(const Product& product) {
  if (product.out.is_cuda()) return is_too_thin_for_tiles(product);
  return streams_a_matrix(product) &&
         (product.dtype() != kFloat || product.rows() == product.columns());
}

// cuBLASLt's epilogues need a dense, aligned bias. They lack the exact GELU, and few of its
// float64, batched and matrix-vector kernels have any.
bool suits_cublas_epilogue(const Product& product) {
  const auto& [out, a, b, options] = product;
  const Tensor& bias = options.bias;
  const bool takes_bias =
      !bias.defined() || (bias.is_contiguous() && alignment_of(bias.data_ptr(), 16) == 16);
  const bool takes_dtype = product.dtype() != kDouble && product.dtype() == out.scalar_type();
  return out.is_cuda() && takes_dtype && out.dim() == 2 && product.columns() > 1 && takes_bias &&
         options.activation != Activation::kGelu;
}

bool is_aligned(const Tensor& matrix) {
  const std::optional<Matrix> found = as_matrix(matrix);
  if (!found || alignment_of(found->data, 16) < 16) return false;
  const int64_t line = matrix.size(found->transposed ? -2 : -1);
  return line % 8 == 0 && found->leading % 8 == 0 && found->batch_stride % 8 == 0;
}

// The fast tensor-core kernels need aligned rows, and for a large GEMM they save more time than
// aligned copies cost.
bool is_worth_padding(const Product& product) {
  const auto& [out, a, b, options] = product;
  return out.is_cuda() && is_16_bit_float(product.dtype()) &&
         std::min({product.rows(), product.columns(), product.depth()}) >= 256 &&
         out.numel() * product.depth() >= int64_t{1} << 31 &&
         !(is_aligned(a) && is_aligned(b) && is_aligned(out));
}

// Whether only the result's odd width misaligns a product that is large enough to be cut in eight.
bool suits_shifted_rows(const Product& product) {
  const auto& [out, a, b, options] = product;
  return out.dim() == 2 && out.is_contiguous() && out.element_size() == 2 &&
         alignment_of(out.data_ptr(), 16) == 16 && !options.beta.toBool() && a.stride(1) == 1 &&
         b.stride(0) == 1 && is_aligned(a) && is_aligned(b) && product.rows() >= 2048 &&
         product.columns() >= 8192;
}

// With `may_fuse` false, the routes that a vendor's library may decline are left out.
Route choose_route(const Product& product, bool may_fuse) {
  const bool has_gemm = isFloatingType(product.dtype()) && product.depth() > 0;
  if (has_gemm && may_fuse) {
    if (is_tiny_on_cpu(product)) return Route::kDirect;
    if (suits_own_cpu_kernels(product)) return Route::kOwnCpuKernels;
    if (suits_dot_products(product)) return Route::kDotProducts;
    if (suits_onednn(product) && !streams_a_matrix(product)) return Route::kOneDnn;
    if (suits_cublas_epilogue(product) && !is_worth_padding(product)) return Route::kCublasEpilogue;
  }
  if (product.options.addend.defined()) return Route::kAddendFirst;
  if (!has_gemm) return isFloatingType(product.dtype()) ? Route::kEmptySum : Route::kDirect;
  if (product.out.is_cpu() && is_16_bit_float(product.dtype())) return Route::kWidened;
  if (!is_worth_padding(product)) return Route::kPlainGemm;
  return suits_shifted_rows(product) ? Route::kShifted : Route::kPadded;
}

void multiply_after_addend(const Product& product) {
  const auto& [out, a, b, options] = product;
  Expression sum(out.scalar_type());
  const Term scaled = sum.input(options.addend) * sum.input(options.beta);
  (options.bias.defined() ? scaled + sum.input(options.bias) : scaled).write_to(out);
  multiply_into(out, a, b, {.alpha = options.alpha, .beta = 1, .activation = options.activation});
}

// Pads both sizes with zeros to multiples of 8, and keeps the same dimension dense.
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

// Every eighth row of the result starts at the same offset from an aligned address. One GEMM takes
// the aligned middle of each such set of rows, and two thin ones take the edges of all the rows.
void multiply_shifted(const Product& product) {
  constexpr int64_t kVector = 8;
  const auto multiply_part = [&](int64_t row, int64_t step, int64_t column, int64_t width) {
    const auto rows_of = [&](const Tensor& matrix) { return matrix.slice(0, row, nullopt, step); };
    ProductOptions options = product.options;
    if (options.bias.defined()) options.bias = options.bias.narrow(0, column, width).clone();
    multiply_into(rows_of(product.out).narrow(1, column, width), rows_of(product.a),
                  product.b.narrow(1, column, width), options);
  };
  const int64_t columns = product.columns();
  multiply_part(0, 1, 0, kVector);
  multiply_part(0, 1, columns - kVector, kVector);
  for (int64_t row = 0; row < kVector; ++row) {
    const int64_t first = round_up(row * columns, kVector) - row * columns;
    multiply_part(row, kVector, first, (columns - first) / kVector * kVector);
  }
}

// Computes a 16-bit product in float32, and narrows it once.
void multiply_widened(const Tensor& out, const Tensor& a, const Tensor& b, ProductOptions options) {
  options.bias = widened(options.bias);
  options.packed = nullptr;
  const bool reads_out = options.beta.toBool() || out.scalar_type() == kFloat;
  const Tensor wide = reads_out ? out.to(kFloat) : out.new_empty(out.sizes(), kFloat);
  multiply_into(wide, a.to(kFloat), b.to(kFloat), options);
  out.copy_(wide);
}

void multiply_plain(const Product& product) {
  const auto& [out, a, b, options] = product;
  if (out.is_cpu()) {
    run_gemm(product, [](const Gemm& gemm) {
      gemm_cpu(gemm);
      return true;
    });
  } else if (!try_cublas(product)) {
    TENON_CHECK(is_16_bit_float(product.dtype()),
                "cuBLASLt has no algorithm on {} for a {} product of shapes {} and {}",
                out.device(), product.dtype(), a.sizes(), b.sizes());
    multiply_widened(out, a, b, options);
  }
}

// The program runs over [..., rows, columns, depth].
void multiply_by_dot_products(const Product& product) {
  const auto& [out, a, b, options] = product;
  const Tensor result = out.unsqueeze(-1);
  Shape shape(result.sizes());
  shape.back() = product.depth();
  KernelProgram program(shape, uint64_t{1} << out.dim(), product.dtype(), out.device());
  KernelValue value = row_sum(program.load(a.unsqueeze(-2)) * program.load(b.mT().unsqueeze(-3)));
  if (options.alpha.toDouble() != 1) value = value * options.alpha.toDouble();
  if (options.beta.toBool()) {
    const Tensor& addend = options.addend.defined() ? options.addend : out;
    value = multiply_add(program.load(addend.unsqueeze(-1)), options.beta.toDouble(), value);
  }
  if (options.bias.defined()) value = value + program.load(options.bias.unsqueeze(-1));
  program.store(result, value);
  program.run();
  activate(out, options.activation);
}

void multiply_empty(const Product& product) {
  if (product.options.beta.toBool()) {
    product.out.mul_(product.options.beta);
  } else {
    product.out.zero_();
  }
}

void multiply_directly(const Product& product) {
  const auto& [out, a, b, options] = product;
  Each each(out);
  const auto factor = [&](const Scalar& number) {
    return kernel::DirectProduct::Factor{product.out.is_floating_point() ? 0 : number.toLong(),
                                         number.toDouble()};
  };
  const kernel::DirectProduct work{each.view<3>(a), each.view<3>(b), each.view<3>(out),
                                   factor(options.alpha), factor(options.beta)};
  const auto [batch, rows, columns] = work.out.sizes;
  const int width = !out.is_cpu() ? 1 : columns % 4 == 0 ? 4 : columns % 3 == 0 ? 3 : 1;
  each.run(work, {batch, rows, columns / width}, {.width = width},
           {.cost = product.depth() * width});
}

// Applies the bias and the activation around `multiply`, which takes only alpha and beta.
void with_separate_epilogue(const Product& product, void (*multiply)(const Product&)) {
  const auto& [out, a, b, options] = product;
  ProductOptions plain{.alpha = options.alpha, .beta = options.beta};
  if (options.bias.defined()) {
    TENON_ASSERT(!options.beta.toBool());
    out.copy_(options.bias);
    plain.beta = 1;
  }
  multiply({out, a, b, plain});
  activate(out, options.activation);
}

// Returns false if a vendor's library declined.
bool try_route(Route route, const Product& product) {
  const auto& [out, a, b, options] = product;
  switch (route) {
    case Route::kOneDnn: return try_onednn(product);
    case Route::kCublasEpilogue: return try_cublas(product);
    case Route::kOwnCpuKernels: return multiply_with_own_cpu_kernels(product);
    case Route::kDotProducts: multiply_by_dot_products(product); break;
    case Route::kAddendFirst: multiply_after_addend(product); break;
    case Route::kWidened: multiply_widened(out, a, b, options); break;
    case Route::kPadded: multiply_padded(out, a, b, options); break;
    case Route::kShifted: multiply_shifted(product); break;
    case Route::kPlainGemm: with_separate_epilogue(product, multiply_plain); break;
    case Route::kEmptySum: with_separate_epilogue(product, multiply_empty); break;
    case Route::kDirect: with_separate_epilogue(product, multiply_directly); break;
  }
  return true;
}

}  // namespace

void multiply_into(const Tensor& out, const Tensor& a, const Tensor& b,
                   const ProductOptions& options) {
  if (out.is_complex()) return multiply_complex_into(out, a, b, options);
  const Product product{out, a, b, options};
  if (!try_route(choose_route(product, /*may_fuse=*/true), product))
    try_route(choose_route(product, /*may_fuse=*/false), product);
}

}  // namespace tenon::native
