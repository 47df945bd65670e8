#include "nccl/communicator.h"

#include <nccl.h>
#include <tenon/cuda.h>

#include "core/check.h"
#include "core/os/deferred_library.h"

#define TENON_NCCL(name, ...) \
  check(TENON_DEFERRED_FUNCTION(find_function, name)(__VA_ARGS__), #name)

namespace tenon::nccl {
namespace {

using distributed::ReduceOp;

void* find_function(const char* name) {
  static const DeferredLibrary library("NCCL", "libnccl.so.2", TENON_NCCL_BUILT_WITH);
  return library.function(name);
}

void check(ncclResult_t status, const char* call) {
  TENON_CHECK(status == ncclSuccess, "{} failed: {}. {}", call,
              TENON_DEFERRED_FUNCTION(find_function, ncclGetErrorString)(status),
              TENON_DEFERRED_FUNCTION(find_function, ncclGetLastError)(nullptr));
}

ncclDataType_t type_of(const Tensor& tensor) {
  constexpr std::pair<ScalarType, ncclDataType_t> kTypes[] = {
      {kByte, ncclUint8},    {kChar, ncclInt8},     {kInt, ncclInt32},
      {kLong, ncclInt64},    {kHalf, ncclFloat16},  {kBFloat16, ncclBfloat16},
      {kFloat, ncclFloat32}, {kDouble, ncclFloat64}};
  for (const auto& [dtype, type] : kTypes) {
    if (dtype == tensor.scalar_type()) return type;
  }
  fail("NCCL has no type for {}", tensor.scalar_type());
}

ncclRedOp_t op_of(ReduceOp op) {
  switch (op) {
    case ReduceOp::kAverage: return ncclAvg;
    case ReduceOp::kProduct: return ncclProd;
    case ReduceOp::kMin: return ncclMin;
    case ReduceOp::kMax: return ncclMax;
    case ReduceOp::kSum: break;
  }
  return ncclSum;
}

void* address_of(const Tensor& tensor) {
  cuda::Stream::current().record(tensor);
  return tensor.data_ptr();
}

cudaStream_t stream() { return static_cast<cudaStream_t>(cuda::Stream::current().native()); }

}  // namespace

Tensor new_job_id() {
  Tensor bytes = empty(sizeof(ncclUniqueId), kByte);
  TENON_NCCL(ncclGetUniqueId, static_cast<ncclUniqueId*>(bytes.data_ptr()));
  return bytes;
}

Communicator::Communicator(const Tensor& job_id, int rank, int size) {
  ncclComm_t made = nullptr;
  TENON_NCCL(ncclCommInitRank, &made, size, *static_cast<const ncclUniqueId*>(job_id.data_ptr()),
             rank);
  native_ = made;
}

Communicator::~Communicator() {
  TENON_DEFERRED_FUNCTION(find_function, ncclCommDestroy)(static_cast<ncclComm_t>(native_));
}

void Communicator::all_reduce(const Tensor& tensor, ReduceOp op) const {
  void* const data = address_of(tensor);
  TENON_NCCL(ncclAllReduce, data, data, tensor.numel(), type_of(tensor), op_of(op),
             static_cast<ncclComm_t>(native_), stream());
}

void Communicator::broadcast(const Tensor& tensor, int root) const {
  void* const data = address_of(tensor);
  TENON_NCCL(ncclBroadcast, data, data, tensor.numel(), type_of(tensor), root,
             static_cast<ncclComm_t>(native_), stream());
}

void Communicator::all_gather(const Tensor& all, const Tensor& own) const {
  TENON_NCCL(ncclAllGather, address_of(own), address_of(all), own.numel(), type_of(own),
             static_cast<ncclComm_t>(native_), stream());
}

void Communicator::reduce_scatter(const Tensor& own, const Tensor& all, ReduceOp op) const {
  TENON_NCCL(ncclReduceScatter, address_of(all), address_of(own), own.numel(), type_of(own),
             op_of(op), static_cast<ncclComm_t>(native_), stream());
}

}  // namespace tenon::nccl
