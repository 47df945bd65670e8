// cuBLASLt is column-major, so it is asked for the transposed product d' = b' * a'.
#include "cuda/blas.h"

#include <cublasLt.h>
#include <tenon/context.h>

#include <bit>
#include <memory>

#include "core/exact_products.h"
#include "core/lru_cache.h"
#include "core/shape.h"
#include "core/varying_sizes.h"
#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "cuda/stream.h"

namespace tenon::cuda {
namespace {

constexpr size_t kPlansPerThread = 4096;
constexpr int64_t kFullAlignment = 256;

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) throw_if_out_of_memory(call);
  TENON_CHECK(status == CUBLAS_STATUS_SUCCESS, "{} failed with {}", call,
              cublasLtGetStatusName(status));
}

bool is_unsupported(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
}

template <class Handle, cublasStatus_t (*kDestroy)(Handle)>
struct Destroy {
  void operator()(Handle handle) const noexcept { kDestroy(handle); }
};
template <class Handle, cublasStatus_t (*kDestroy)(Handle)>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle, kDestroy>>;
using LayoutOwner = Owner<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

// One handle serves every thread and stream of a device, and is never destroyed.
cublasLtHandle_t handle() {
  static constinit std::array<std::once_flag, kMaxDevices> once;
  static constinit std::array<cublasLtHandle_t, kMaxDevices> handles = {};
  const DeviceIndex device = current_device();
  std::call_once(once[device], [&] { check(cublasLtCreate(&handles[device]), "cublasLtCreate"); });
  return handles[device];
}

cublasComputeType_t compute_type(ScalarType dtype, bool tf32) {
  if (dtype == kChar) return CUBLAS_COMPUTE_32I;
  if (compute_dtype(dtype) == kDouble) return CUBLAS_COMPUTE_64F;
  return tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasLtEpilogue_t epilogue_of(const Gemm& gemm) {
  const bool bias = gemm.bias != nullptr;
  switch (gemm.activation) {
    case Activation::kRelu: return bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case Activation::kGeluTanh: return bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    case Activation::kGelu:
    case Activation::kSilu:
    case Activation::kHardswish: fail_internally("cuBLASLt lacks this activation");
    case Activation::kNone: break;
  }
  return bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

uint32_t alignment(const Matrix& matrix) { return alignment_of(matrix.data, kFullAlignment); }

Matrix addend_of(const Gemm& gemm) {
  Matrix addend = gemm.d;
  if (gemm.addend != nullptr) addend.data = const_cast<void*>(gemm.addend);
  return addend;
}

LayoutOwner describe(const Matrix& matrix, int64_t rows, int64_t columns, int64_t batch,
                     ScalarType dtype) {
  if (matrix.transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, data_type(dtype), columns, rows, matrix.leading),
        "cublasLtMatrixLayoutCreate");
  LayoutOwner owner(layout);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t name, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(layout, name, &value, sizeof(value)),
          "cublasLtMatrixLayoutSetAttribute");
  };
  if (batch > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(batch));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }
  return owner;
}

class Plan {
 public:
  // The plan takes the algorithm of `similar` if there is one that suits it.
  Plan(const Gemm& gemm, bool tf32, const Plan* similar)
      : a_(describe(gemm.a, gemm.m, gemm.k, gemm.batch, gemm.dtype)),
        b_(describe(gemm.b, gemm.k, gemm.n, gemm.batch,
                    gemm.float8 != nullptr ? gemm.float8->b_dtype : gemm.dtype)),
        d_(describe(gemm.d, gemm.m, gemm.n, gemm.batch, gemm.result_dtype)) {
    const cublasComputeType_t compute = compute_type(gemm.dtype, tf32);
    cublasLtMatmulDesc_t operation = nullptr;
    check(
        cublasLtMatmulDescCreate(&operation, compute,
                                 data_type(gemm.dtype == kChar ? kInt : compute_dtype(gemm.dtype))),
        "cublasLtMatmulDescCreate");
    operation_.reset(operation);
    set(CUBLASLT_MATMUL_DESC_TRANSA, gemm.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, gemm.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(gemm));
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias);  // The heuristic reads its alignment.
    if (gemm.float8 != nullptr && !try_to_describe(*gemm.float8)) return;
    has_algorithm_ = (similar != nullptr && borrow_algorithm(*similar)) || choose_algorithm(gemm);
  }

  bool has_run() const { return has_run_; }

  bool try_run(const Gemm& gemm) {
    if (!has_algorithm_) return false;
    has_run_ = true;
    if (gemm.bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias);
    const float narrow[] = {static_cast<float>(gemm.alpha), static_cast<float>(gemm.beta)};
    const int32_t whole[] = {1, 0};
    const void *alpha = &narrow[0], *beta = &narrow[1];
    if (gemm.dtype == kDouble) std::tie(alpha, beta) = std::tuple(&gemm.alpha, &gemm.beta);
    if (gemm.dtype == kChar) std::tie(alpha, beta) = std::tuple(&whole[0], &whole[1]);
    if (gemm.float8 != nullptr) point_at(*gemm.float8);
    const Scratch workspace(static_cast<int64_t>(choice_.workspaceSize));
    const cublasStatus_t status = cublasLtMatmul(
        handle(), operation_.get(), alpha, gemm.b.data, b_.get(), gemm.a.data, a_.get(), beta,
        addend_of(gemm).data, d_.get(), gemm.d.data, d_.get(), &choice_.algo, workspace.data(),
        choice_.workspaceSize, current_stream().native);
    // The heuristic can suggest an algorithm that the call then refuses.
    if (is_unsupported(status)) return false;
    check(status, "cublasLtMatmul");
    return true;
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t name, T value) {
    check(cublasLtMatmulDescSetAttribute(operation_.get(), name, &value, sizeof(value)),
          "cublasLtMatmulDescSetAttribute");
  }

  void point_at(const Float8Scales& scales) {
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.of_b);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.of_a);
  }

  bool try_to_describe(const Float8Scales& scales) {
    point_at(scales);
    set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, static_cast<int8_t>(scales.fast_accumulation));
#if CUBLAS_VERSION >= 120900
    if (!scales.are_vectors) return true;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F});
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F});
    return properties().architecture == 90;
#else
    return !scales.are_vectors;
#endif
  }

  bool borrow_algorithm(const Plan& other) {
    if (!other.has_algorithm_ ||
        cublasLtMatmulAlgoCheck(handle(), operation_.get(), b_.get(), a_.get(), d_.get(), d_.get(),
                                &other.choice_.algo, &choice_) != CUBLAS_STATUS_SUCCESS)
      return false;
    choice_.algo = other.choice_.algo;
    choice_.workspaceSize = std::max(choice_.workspaceSize, other.choice_.workspaceSize);
    return true;
  }

  bool choose_algorithm(const Gemm& gemm) {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check(cublasLtMatmulPreferenceInit(&preference), "cublasLtMatmulPreferenceInit");
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(&preference, name, &value, sizeof(value)),
            "cublasLtMatmulPreferenceSetAttribute");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
           uint64_t{properties().architecture >= 90 ? 32U : 4U} << 20);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(gemm.b));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(gemm.a));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment(addend_of(gemm)));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment(gemm.d));
    // The partial sums of a split-K product must stay in the compute type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle(), operation_.get(), b_.get(), a_.get(), d_.get(),
                                       d_.get(), &preference, 1, &choice_, &found);
    if (found == 0) throw_if_out_of_memory("cuBLASLt");
    if (is_unsupported(status)) return false;
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    return found > 0;
  }

  LayoutOwner a_, b_, d_;
  Owner<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  cublasLtMatmulHeuristicResult_t choice_{};
  bool has_algorithm_ = false, has_run_ = false;
};

bool rows_vary(const Gemm& gemm) {
  return tenon::detail::sizes_vary() && gemm.batch == 1 && !gemm.a.transposed;
}

// cuBLASLt's heuristic takes far longer than a small product. Where sizes vary, it is therefore
// asked for only four numbers of rows in each octave.
int64_t rows_to_plan_for(const Gemm& gemm) {
  if (!rows_vary(gemm) || gemm.m <= 16) return gemm.m;
  return round_up(gemm.m, std::max<int64_t>(std::bit_floor<uint64_t>(gemm.m) / 4, 16));
}

Plan& plan_for(const Gemm& gemm) {
  // A plan holds the bias pointer of the call, so threads cannot share one.
  thread_local LruCache<Plan> plans(kPlansPerThread);
  const bool tf32 =
      gemm.dtype == kFloat && globalContext().allowTF32CuBLAS() && !ExactProducts::are_required();
  CacheKey key{current_device(), gemm.batch, gemm.m, gemm.n, gemm.k, tf32 ? 1 : 0};
  key.append({static_cast<int64_t>(gemm.dtype), static_cast<int64_t>(gemm.result_dtype),
              epilogue_of(gemm), alignment_of(gemm.bias, kFullAlignment),
              alignment(addend_of(gemm))});
  for (const Matrix* matrix : {&gemm.a, &gemm.b, &gemm.d}) {
    key.append(
        {matrix->leading, matrix->batch_stride, matrix->transposed ? 1 : 0, alignment(*matrix)});
  }
  if (const Float8Scales* scales = gemm.float8)
    key.append({static_cast<int64_t>(scales->b_dtype), scales->of_a != nullptr ? 1 : 0,
                scales->are_vectors ? 1 : 0, scales->fast_accumulation ? 1 : 0});
  Gemm rounded = gemm;
  rounded.m = rows_to_plan_for(gemm);
  key.push_back(rounded.m);
  return plans.get(
      key, [&] { return Plan(gemm, tf32, rounded.m != gemm.m ? &plan_for(rounded) : nullptr); });
}

// cuBLASLt loads each kernel at its first launch, which takes milliseconds. A rehearsal's launches
// never run, so it can make them for rows that the matrices do not have.
void rehearse_other_rows(Gemm gemm) {
  constexpr int64_t kMostRows = 1 << 15;
  for (gemm.m = 17; gemm.m <= kMostRows; ++gemm.m) {
    gemm.m = rows_to_plan_for(gemm);
    Plan& plan = plan_for(gemm);
    if (!plan.has_run()) plan.try_run(gemm);
  }
}

}  // namespace

cudaDataType data_type(ScalarType dtype) {
  switch (dtype) {
    case kHalf: return CUDA_R_16F;
    case kBFloat16: return CUDA_R_16BF;
    case kFloat: return CUDA_R_32F;
    case kDouble: return CUDA_R_64F;
    case kChar: return CUDA_R_8I;
    case kInt: return CUDA_R_32I;
    case kFloat8_e4m3fn: return CUDA_R_8F_E4M3;
    case kFloat8_e5m2: return CUDA_R_8F_E5M2;
    case kBool:
    case kByte:
    case kShort:
    case kComplexFloat:
    case kComplexDouble:
    case kUInt16:
    case kUInt32:
    case kUInt64:
    case kLong: break;
  }
  fail("NVIDIA's libraries have no product of {}", dtype);
}

bool try_gemm(const Gemm& gemm) {
  if (rehearsing() && rows_vary(gemm)) rehearse_other_rows(gemm);
  return plan_for(gemm).try_run(gemm);
}

}  // namespace tenon::cuda
