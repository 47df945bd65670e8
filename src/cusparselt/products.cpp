#include "cusparselt/products.h"

#include "core/lru_cache.h"
#include "cuda/blas.h"
#include "cuda/runtime.h"
#include "cuda/stream.h"
#include "cusparselt/library.h"

namespace tenon::cusparselt {
namespace {

constexpr size_t kPlansPerThread = 256;
constexpr uint32_t kAlignment = 16;

// Owns one of the library's objects, to which others keep pointers.
template <class Native>
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() {
    if (destroy != nullptr) destroy(&native);
  }

  Native native;
  cusparseStatus_t (*destroy)(const Native*) = nullptr;  // It is set once `native` is initialised.
};

struct MatrixDescriptor : Object<cusparseLtMatDescriptor_t> {
  MatrixDescriptor(int64_t rows, int64_t columns, ScalarType dtype) {
    TENON_CUSPARSELT(cusparseLtStructuredDescriptorInit, handle(), &native, rows, columns, columns,
                     kAlignment, cuda::data_type(dtype), CUSPARSE_ORDER_ROW,
                     CUSPARSELT_SPARSITY_50_PERCENT);
    destroy = TENON_CUSPARSELT_FUNCTION(cusparseLtMatDescriptorDestroy);
  }

  explicit MatrixDescriptor(const Tensor& dense) {
    const bool by_rows = dense.is_contiguous();
    TENON_CUSPARSELT(cusparseLtDenseDescriptorInit, handle(), &native, dense.size(0), dense.size(1),
                     dense.size(by_rows ? 1 : 0), kAlignment, cuda::data_type(dense.scalar_type()),
                     by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL);
    destroy = TENON_CUSPARSELT_FUNCTION(cusparseLtMatDescriptorDestroy);
  }

  // Returns the bytes of the compressed matrix, and of the scratch memory that compressing needs.
  std::pair<int64_t, int64_t> compressed_bytes() const {
    size_t bytes = 0, scratch = 0;
    TENON_CUSPARSELT(cusparseLtSpMMACompressedSize2, handle(), &native, &bytes, &scratch);
    return {bytes, scratch};
  }
};

class Plan {
 public:
  explicit Plan(const SparseProduct& p)
      : a_(p.out.size(0), p.b.size(0), p.a.scalar_type()),
        b_(p.b.is_contiguous() ? p.b : p.b.t()),
        out_(p.out) {
    const int64_t needed = a_.compressed_bytes().first;
    TENON_CHECK(p.a.size(1) == ceil_div(needed, p.a.size(0) * p.a.element_size()),
                "expected compressed_A to come from a matrix of {} by {}, got shape {}",
                p.out.size(0), p.b.size(0), p.a.sizes());
    TENON_CUSPARSELT(
        cusparseLtMatmulDescriptorInit, handle(), &product_, CUSPARSE_OPERATION_NON_TRANSPOSE,
        p.b.is_contiguous() ? CUSPARSE_OPERATION_NON_TRANSPOSE : CUSPARSE_OPERATION_TRANSPOSE,
        &a_.native, &b_.native, &out_.native, &out_.native,
        p.a.scalar_type() == kChar ? CUSPARSE_COMPUTE_32I : CUSPARSE_COMPUTE_32F);
    if (p.bias.defined()) set(CUSPARSELT_MATMUL_BIAS_POINTER, p.bias.data_ptr());
    TENON_CUSPARSELT(cusparseLtMatmulAlgSelectionInit, handle(), &choice_.native, &product_,
                     CUSPARSELT_MATMUL_ALG_DEFAULT);
    choice_.destroy = TENON_CUSPARSELT_FUNCTION(cusparseLtMatmulAlgSelectionDestroy);
    choose(CUSPARSELT_MATMUL_ALG_CONFIG_ID, p.algorithm);
    if (p.split_k != 1) choose(CUSPARSELT_MATMUL_SPLIT_K, p.split_k);
    if (p.split_k_mode > 0) choose(CUSPARSELT_MATMUL_SPLIT_K_MODE, p.split_k_mode);
    TENON_CUSPARSELT(cusparseLtMatmulPlanInit, handle(), &plan_.native, &product_, &choice_.native);
    plan_.destroy = TENON_CUSPARSELT_FUNCTION(cusparseLtMatmulPlanDestroy);
    TENON_CUSPARSELT(cusparseLtMatmulGetWorkspace, handle(), &plan_.native, &workspace_bytes_);
  }

  void run(const SparseProduct& p) const {
    const cuda::Scratch workspace(static_cast<int64_t>(workspace_bytes_));
    const float alpha = 1, beta = 0;
    cudaStream_t stream = cuda::current_stream().native;
    void* const out = device_address(p.out);
    device_address(p.bias);  // This notes that the stream uses it.
    TENON_CUSPARSELT(cusparseLtMatmul, handle(), &plan_.native, &alpha, device_address(p.a),
                     device_address(p.b), &beta, out, out, workspace.data(), &stream, 1);
  }

 private:
  void set(cusparseLtMatmulDescAttribute_t name, auto value) {
    TENON_CUSPARSELT(cusparseLtMatmulDescSetAttribute, handle(), &product_, name, &value,
                     sizeof(value));
  }
  void choose(cusparseLtMatmulAlgAttribute_t name, int value) {
    TENON_CUSPARSELT(cusparseLtMatmulAlgSetAttribute, handle(), &choice_.native, name, &value,
                     sizeof(value));
  }

  MatrixDescriptor a_, b_, out_;
  cusparseLtMatmulDescriptor_t product_;
  Object<cusparseLtMatmulAlgSelection_t> choice_;
  Object<cusparseLtMatmulPlan_t> plan_;
  size_t workspace_bytes_ = 0;
};

}  // namespace

Tensor compress(const Tensor& matrix) {
  const int64_t rows = matrix.size(0);
  const MatrixDescriptor layout(rows, matrix.size(1), matrix.scalar_type());
  const auto [bytes, scratch_bytes] = layout.compressed_bytes();
  Tensor out = matrix.new_zeros({rows, ceil_div(bytes, rows * matrix.element_size())});
  const cuda::Scratch scratch(scratch_bytes);
  TENON_CUSPARSELT(cusparseLtSpMMACompress2, handle(), &layout.native, /*isSparseA=*/1,
                   CUSPARSE_OPERATION_NON_TRANSPOSE, device_address(matrix), device_address(out),
                   scratch.data(), cuda::current_stream().native);
  return out;
}

void multiply(const SparseProduct& p) {
  handle();  // It must outlive the plans, which are destroyed first if they are made later.
  thread_local LruCache<std::unique_ptr<Plan>> plans(kPlansPerThread);
  // A plan holds the address of its bias.
  CacheKey key{cuda::current_device(), p.algorithm, p.split_k, p.split_k_mode,

               p.bias.defined() ? reinterpret_cast<intptr_t>(p.bias.data_ptr()) : 0};
  for (const Tensor* matrix : {&p.out, &p.a, &p.b})
    key.append({matrix->size(0), matrix->size(1), matrix->is_contiguous() ? 1 : 0,
                static_cast<int64_t>(matrix->scalar_type())});
  plans.get(key, [&] { return std::make_unique<Plan>(p); })->run(p);
}

}  // namespace tenon::cusparselt
