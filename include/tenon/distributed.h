// Collectives between the processes that mpirun starts, and data-parallel training. Link
// tenon::distributed. MPI carries CPU tensors, and NCCL those on GPUs.
#pragma once

#include <tenon/nn/module.h>

#include <chrono>

namespace tenon::distributed {

enum class ReduceOp { kSum, kAverage, kProduct, kMin, kMax };

struct GroupOptions {
  /// With false, GPU tensors pass through the host and MPI. Processes that share a GPU need that.
  bool use_nccl = true;
  /// A process that waits this long for the others to reach a collective ends the job.
  std::chrono::milliseconds timeout = std::chrono::minutes(30);
};

/// Joins the job's other processes. A process has at most one group in its life, which one thread
/// uses. All must call the same collectives in the same order, with tensors of one size and dtype.
///
/// If they do not, or if one leaves early, the job ends with a message that names the ranks.
class TENON_API ProcessGroup {
 public:
  explicit ProcessGroup(const GroupOptions& options = {});
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  int rank() const;
  int size() const;
  /// Returns the rank among the processes of this machine, which suits as the index of a GPU.
  int local_rank() const;

  // These record no gradients. On a GPU they are ordered on the current stream, like operators.

  void all_reduce(const Tensor& tensor, ReduceOp op = ReduceOp::kSum);
  void broadcast(const Tensor& tensor, int root = 0);
  /// Returns all the processes' tensors, stacked along a new first dimension.
  Tensor all_gather(const Tensor& tensor);
  /// Reduces a tensor whose first size is a multiple of size(), and returns this rank's rows.
  Tensor reduce_scatter(const Tensor& tensor, ReduceOp op = ReduceOp::kSum);
  void barrier();

  /// Starts all_reduce() beside the caller's further work. The tensor must not be used until the
  /// function that this returns has been called.
  [[nodiscard]] std::function<void()> start_all_reduce(const Tensor& tensor,
                                                       ReduceOp op = ReduceOp::kSum);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// While this lives, each backward pass leaves the mean of all the processes' gradients in the
/// module's parameters. It sends them in buckets, while the pass is still running.
///
/// The constructor copies the parameters and the buffers of rank 0 to the others. Move the module
/// to its device first. The buffers, such as a batch norm's statistics, then stay each process's
/// own.
class TENON_API DataParallel {
 public:
  DataParallel(const nn::Module& module, ProcessGroup& group, int64_t bucket_bytes = 25 << 20);
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;
  ~DataParallel();

  /// With false, backward passes only accumulate. The next one with true sends the sums.
  void set_synchronizing(bool is_on);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::distributed
