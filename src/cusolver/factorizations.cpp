#include "cusolver/factorizations.h"

#include "core/tensor_impl.h"
#include "cuda/runtime.h"
#include "cusolver/library.h"

namespace tenon::cusolver {
namespace {

int narrow_size(int64_t size) {
  TENON_CHECK(size <= INT32_MAX, "expected sizes below 2^31 for cuSOLVER, got {}", size);
  return static_cast<int>(size);
}

template <class T = float>
T* member(const Tensor& batch, int64_t index) {
  return reinterpret_cast<T*>(static_cast<char*>(device_address(batch)) +
                              index * batch.stride(0) * batch.element_size());
}

// Describes a batch of matrices in cuSOLVER's terms.
struct Matrices {
  explicit Matrices(const Tensor& tensor)
      : tensor(tensor),
        rows(narrow_size(tensor.size(1))),
        columns(narrow_size(tensor.size(2))),
        leading(std::max(rows, columns > 1 ? narrow_size(tensor.stride(2)) : 1)) {}

  float* operator[](int64_t index) const { return member(tensor, index); }

  const Tensor& tensor;
  int rows, columns, leading;
};

// Holds the elements that a routine asked for, and an `info` for routines that cannot fail.
class Workspace {
 public:
  Workspace(int elements, ScalarType dtype)
      : memory_(elements * static_cast<int64_t>(elementSize(dtype)) + kInfoBytes) {}

  int* info() const { return static_cast<int*>(memory_.data()); }
  float* data() const {
    return reinterpret_cast<float*>(static_cast<char*>(memory_.data()) + kInfoBytes);
  }

 private:
  static constexpr int64_t kInfoBytes = 256;
  cuda::Scratch memory_;
};

cublasFillMode_t fill_mode(bool upper) {
  return upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

cusolverEigMode_t job(bool has_vectors) {
  return has_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

cudaDataType data_type(const Tensor& tensor) {
  if (tensor.is_complex()) return tensor.scalar_type() == kComplexFloat ? CUDA_C_32F : CUDA_C_64F;
  return tensor.scalar_type() == kFloat ? CUDA_R_32F : CUDA_R_64F;
}

// The batched routines fail on very large batches, and their workspaces grow with the batch.
int64_t most_in_one_call(const Tensor& a) {
  return std::clamp<int64_t>((1 << 24) / (a.size(1) * a.size(2)), 1, 1 << 14);
}

}  // namespace

void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info) {
  const Matrices m(a);
  const ScalarType dtype = a.scalar_type();
  int size = 0;
  TENON_CUSOLVER_ROUTINE(dtype, getrf_bufferSize, getrf_bufferSize, m.rows, m.columns, m[0],
                         m.leading, &size);
  const Workspace work(size, dtype);
  for (int64_t i = 0; i < a.size(0); ++i)
    TENON_CUSOLVER_ROUTINE(dtype, getrf, getrf, m.rows, m.columns, m[i], m.leading, work.data(),
                           member<int>(pivots, i), member<int>(info, i));
}

void factor_cholesky(const Tensor& a, bool upper, const Tensor& info) {
  const Matrices m(a);
  const ScalarType dtype = a.scalar_type();
  int size = 0;
  TENON_CUSOLVER_ROUTINE(dtype, potrf_bufferSize, potrf_bufferSize, fill_mode(upper), m.rows, m[0],
                         m.leading, &size);
  const Workspace work(size, dtype);
  for (int64_t i = 0; i < a.size(0); ++i)
    TENON_CUSOLVER_ROUTINE(dtype, potrf, potrf, fill_mode(upper), m.rows, m[i], m.leading,
                           work.data(), size, member<int>(info, i));
}

void factor_qr(const Tensor& a, const Tensor& tau) {
  const Matrices m(a);
  const ScalarType dtype = a.scalar_type();
  int size = 0;
  TENON_CUSOLVER_ROUTINE(dtype, geqrf_bufferSize, geqrf_bufferSize, m.rows, m.columns, m[0],
                         m.leading, &size);
  const Workspace work(size, dtype);
  for (int64_t i = 0; i < a.size(0); ++i)
    TENON_CUSOLVER_ROUTINE(dtype, geqrf, geqrf, m.rows, m.columns, m[i], m.leading, member(tau, i),
                           work.data(), size, work.info());
}

void form_q(const Tensor& a, const Tensor& tau) {
  const Matrices m(a);
  const ScalarType dtype = a.scalar_type();
  const int count = narrow_size(tau.size(1));
  int size = 0;
  TENON_CUSOLVER_ROUTINE(dtype, orgqr_bufferSize, ungqr_bufferSize, m.rows, m.columns, count, m[0],
                         m.leading, member(tau, 0), &size);
  const Workspace work(size, dtype);
  for (int64_t i = 0; i < a.size(0); ++i)
    TENON_CUSOLVER_ROUTINE(dtype, orgqr, ungqr, m.rows, m.columns, count, m[i], m.leading,
                           member(tau, i), work.data(), size, work.info());
}

void apply_q(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left,
             bool adjoint) {
  const Matrices m(c), q(reflectors);
  const ScalarType dtype = c.scalar_type();
  const int count = narrow_size(tau.size(1));
  const cublasSideMode_t side = left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  const cublasOperation_t form = !adjoint         ? CUBLAS_OP_N
                                 : c.is_complex() ? CUBLAS_OP_C
                                                  : CUBLAS_OP_T;
  int size = 0;
  TENON_CUSOLVER_ROUTINE(dtype, ormqr_bufferSize, unmqr_bufferSize, side, form, m.rows, m.columns,
                         count, q[0], q.leading, member(tau, 0), m[0], m.leading, &size);
  const Workspace work(size, dtype);
  for (int64_t i = 0; i < c.size(0); ++i)
    TENON_CUSOLVER_ROUTINE(dtype, ormqr, unmqr, side, form, m.rows, m.columns, count, q[i],
                           q.leading, member(tau, i), m[i], m.leading, work.data(), size,
                           work.info());
}

void decompose_hermitian(const Tensor& a, bool upper, bool has_vectors, const Tensor& values,
                         const Tensor& info) {
  const Matrices m(a);
  cusolverDnParams_t params = nullptr;
  TENON_CUSOLVER(cusolverDnCreateParams, &params);
  const std::unique_ptr<cusolverDnParams, decltype(&cusolverDnDestroyParams)> owner(
      params, TENON_DEFERRED_FUNCTION(find_function, cusolverDnDestroyParams));
  const cudaDataType type = data_type(a), real = data_type(values);
  const int64_t step = most_in_one_call(a);
  for (int64_t first = 0; first < a.size(0); first += step) {
    const int64_t count = std::min(step, a.size(0) - first);
    size_t device_bytes = 0, host_bytes = 0;
    TENON_CUSOLVER(cusolverDnXsyevBatched_bufferSize, handle(), params, job(has_vectors),
                   fill_mode(upper), m.rows, type, m[first], m.leading, real, member(values, first),
                   type, &device_bytes, &host_bytes, count);
    const cuda::Scratch on_device(static_cast<int64_t>(device_bytes));
    std::vector<char> on_host(host_bytes);
    TENON_CUSOLVER(cusolverDnXsyevBatched, handle(), params, job(has_vectors), fill_mode(upper),
                   m.rows, type, m[first], m.leading, real, member(values, first), type,
                   on_device.data(), device_bytes, on_host.data(), host_bytes,
                   member<int>(info, first), count);
    // The routine may use the host's workspace until its work on the stream ends.
    if (host_bytes > 0) cuda::Stream::current().synchronize();
  }
}

void decompose_singular(const Tensor& a, bool has_vectors, const Tensor& u, const Tensor& values,
                        const Tensor& v, const Tensor& info) {
  const Matrices m(a), left(u), right(v);
  const ScalarType dtype = a.scalar_type();
  gesvdjInfo_t params = nullptr;
  TENON_CUSOLVER(cusolverDnCreateGesvdjInfo, &params);
  const std::unique_ptr<gesvdjInfo, decltype(&cusolverDnDestroyGesvdjInfo)> owner(
      params, TENON_DEFERRED_FUNCTION(find_function, cusolverDnDestroyGesvdjInfo));
  const bool is_batched = std::max(m.rows, m.columns) <= kLargestBatchedSvd;
  const int is_reduced = left.columns < m.rows || right.columns < m.columns ? 1 : 0;
  const int64_t step = is_batched ? most_in_one_call(a) : 1;
  for (int64_t i = 0; i < a.size(0); i += step) {
    const int count = narrow_size(std::min(step, a.size(0) - i));
    int size = 0;
    if (is_batched) {
      TENON_CUSOLVER_ROUTINE(dtype, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize,
                             job(has_vectors), m.rows, m.columns, m[i], m.leading,
                             member(values, i), left[i], left.leading, right[i], right.leading,
                             &size, params, count);
      const Workspace work(size, dtype);
      TENON_CUSOLVER_ROUTINE(dtype, gesvdjBatched, gesvdjBatched, job(has_vectors), m.rows,
                             m.columns, m[i], m.leading, member(values, i), left[i], left.leading,
                             right[i], right.leading, work.data(), size, member<int>(info, i),
                             params, count);
    } else {
      TENON_CUSOLVER_ROUTINE(dtype, gesvdj_bufferSize, gesvdj_bufferSize, job(has_vectors),
                             is_reduced, m.rows, m.columns, m[i], m.leading, member(values, i),
                             left[i], left.leading, right[i], right.leading, &size, params);
      const Workspace work(size, dtype);
      TENON_CUSOLVER_ROUTINE(dtype, gesvdj, gesvdj, job(has_vectors), is_reduced, m.rows, m.columns,
                             m[i], m.leading, member(values, i), left[i], left.leading, right[i],
                             right.leading, work.data(), size, member<int>(info, i), params);
    }
  }
}

}  // namespace tenon::cusolver
