#include <bit>

#include "onednn/operations.h"
#include "onednn/primitive.h"

namespace tenon::onednn {
namespace {

Descriptor describe(const Matrix& matrix, int64_t batch, int64_t rows, int64_t columns,
                    dnnl::memory::data_type type) {
  const int64_t down = matrix.transposed ? 1 : matrix.leading;
  const int64_t across = matrix.transposed ? matrix.leading : 1;
  if (batch == 1) return {{rows, columns}, type, {down, across}};
  if (matrix.batch_stride != 0)
    return {{batch, rows, columns}, type, {matrix.batch_stride, down, across}};
  return {{1, rows, columns},
          type,
          {matrix.leading * (matrix.transposed ? columns : rows), down, across}};
}

Plan plan_for(const Gemm& g) {
  const auto type = data_type(g.dtype), result = data_type(g.result_dtype);
  const auto dims = [&](int64_t batch, int64_t rows, int64_t columns) {
    return g.batch == 1 ? dnnl::memory::dims{rows, columns}
                        : dnnl::memory::dims{batch, rows, columns};
  };
  const Format dense = g.batch == 1 ? Format::ab : Format::abc;
  const Descriptor bias =
      g.bias != nullptr ? Descriptor(dims(1, 1, g.n), data_type(kFloat), dense) : Descriptor();
  Epilogue epilogue;
  epilogue.scale(g.alpha);
  epilogue.accumulate(g.beta);
  epilogue.activate(g.activation);
  const Descriptor a = describe(g.a, g.batch, g.m, g.k, type);
  const Descriptor b = describe(g.b, g.batch, g.k, g.n, type);
  const Descriptor d = describe(g.d, g.batch, g.m, g.n, result);
  const Descriptor weights =
      g.packed != nullptr ? Descriptor(dims(g.batch, g.k, g.n), type, Format::any) : b;
  Plan plan{choose<dnnl::matmul>(epilogue, std::tuple(), a, weights, bias, d),
            {{DNNL_ARG_SRC, a},
             {DNNL_ARG_WEIGHTS, b},
             {DNNL_ARG_DST, d, g.beta != 0 ? Operand::kUpdated : Operand::kWritten}}};
  if (g.bias != nullptr) plan.operands.push_back({DNNL_ARG_BIAS, {dims(1, 1, g.n), result, dense}});
  return plan;
}

}  // namespace

bool run_gemm(const Gemm& g) {
  constexpr int64_t kGemmKey = -1;  // A convolution's key starts with its pass, which is 0 or more.
  CacheKey key{kGemmKey,
               g.batch,
               g.m,
               g.n,
               g.k,
               static_cast<int64_t>(g.dtype),
               static_cast<int64_t>(g.result_dtype),
               std::bit_cast<int64_t>(g.alpha),
               std::bit_cast<int64_t>(g.beta),
               static_cast<int64_t>(g.activation),
               g.bias != nullptr ? 1 : 0};
  for (const Matrix* matrix : {&g.a, &g.b, &g.d})
    key.append({matrix->leading, matrix->batch_stride, matrix->transposed ? 1 : 0});
  return run(
      key, [&] { return plan_for(g); }, {g.a.data, g.b.data, g.d.data, g.bias}, g.packed);
}

}  // namespace tenon::onednn
