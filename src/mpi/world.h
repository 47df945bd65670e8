// The job's processes, through MPI. This header names no MPI type. Without MPI, absent.cpp throws.
#pragma once

#include <tenon/distributed.h>

namespace tenon::mpi {

/// Starts MPI unless the program has, and talks on a communicator of its own. Only one thread at a
/// time may call it. The tensors are contiguous, on the CPU, and of a dtype that C has.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  /// Returns false if the others do not all come within the timeout.
  bool try_all_gather(const Tensor& all, const Tensor& own,
                      std::chrono::milliseconds timeout) const;
  void all_gather(const Tensor& all, const Tensor& own) const;
  /// In these two, kAverage sums.
  void all_reduce(const Tensor& tensor, distributed::ReduceOp op) const;
  void reduce_scatter(const Tensor& own, const Tensor& all, distributed::ReduceOp op) const;
  void broadcast(const Tensor& tensor, int root) const;
  /// Prints a message, and ends every process.
  [[noreturn]] void abort(const std::string& message) const;

  int rank = 0, size = 1, local_rank = 0;
  /// If this is set, the destructor leaves MPI running, and so does not wait for the others.
  bool is_abandoned = false;

 private:
  struct Communicator;
  std::unique_ptr<Communicator> communicator_;
};

}  // namespace tenon::mpi
