// Collectives on GPUs through NCCL, which loads at its first use. This header names no NCCL type.
// Without NCCL, absent.cpp throws.
#pragma once

#include <tenon/distributed.h>

namespace tenon::nccl {

/// Returns the bytes by which the processes find each other. One process makes them for all.
Tensor new_job_id();

/// Belongs to the GPU that is current at its making, and works on that GPU's current stream. The
/// tensors are contiguous, and of a dtype that NCCL has.
class Communicator {
 public:
  Communicator(const Tensor& job_id, int rank, int size);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  void all_reduce(const Tensor& tensor, distributed::ReduceOp op) const;
  void broadcast(const Tensor& tensor, int root) const;
  void all_gather(const Tensor& all, const Tensor& own) const;
  void reduce_scatter(const Tensor& own, const Tensor& all, distributed::ReduceOp op) const;

 private:
  void* native_ = nullptr;
};

}  // namespace tenon::nccl
