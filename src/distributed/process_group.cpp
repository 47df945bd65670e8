#include <tenon/cuda.h>
#include <tenon/distributed.h>

#include "core/dtypes.h"
#include "core/overlap.h"
#include "distributed/messenger.h"
#include "native/fused/optimizer_step.h"
#include "nccl/communicator.h"

namespace tenon::distributed {
namespace {

const char* name_of(ReduceOp op) {
  constexpr const char* kNames[] = {"sum", "average", "product", "min", "max"};
  return kNames[static_cast<int>(op)];
}

void check_reducible(const Tensor& tensor, ReduceOp op) {
  const ScalarType dtype = tensor.scalar_type();
  TENON_CHECK(contains(kNumericDtypes | kComplexDtypes, dtype) &&
                  (op != ReduceOp::kAverage || is_floating_or_complex(dtype)) &&
                  (op <= ReduceOp::kAverage || !tensor.is_complex()),
              "cannot take the {} of {} tensors", name_of(op), dtype);
}

Tensor bytes_of(const Tensor& dense) { return dense.view(-1).view(kByte); }
Tensor real_numbers_of(const Tensor& dense) {
  return dense.is_complex() ? view_as_real(dense) : dense;
}

}  // namespace

struct ProcessGroup::State {
  explicit State(const GroupOptions& options)
      : use_nccl(options.use_nccl), messenger(options.timeout) {}

  bool takes_nccl(const Tensor& tensor) const { return tensor.is_cuda() && use_nccl; }

  // Returns the elements as the back end takes them, which may be the tensor itself.
  Tensor staged(const Tensor& tensor, bool for_arithmetic) const {
    TENON_CHECK(!tensor.is_meta(), "expected a tensor with elements, got a meta tensor");
    ScalarType dtype = tensor.scalar_type();
    if (for_arithmetic && dtype == kShort) dtype = kInt;
    if (for_arithmetic && is_16_bit_float(dtype) && !takes_nccl(tensor)) dtype = kFloat;
    return tensor.to(takes_nccl(tensor) ? tensor.device() : kCPU, dtype)
        .resolve_conj()
        .contiguous();
  }

  const nccl::Communicator& communicator_on(Device device) {
    if (communicator == nullptr) {
      const Tensor id = nccl::new_job_id();
      messenger.send("started NCCL", [&] { messenger.world().broadcast(id, 0); }).wait();
      const cuda::StreamGuard guard(side_stream.emplace(device.index()));
      communicator =
          std::make_unique<nccl::Communicator>(id, messenger.world().rank, messenger.world().size);
    }
    TENON_CHECK(side_stream->device() == device, "this group's GPU is {}, but the tensor is on {}",
                side_stream->device(), device);
    return *communicator;
  }

  // Starts `work(back_end)` for a staged tensor, and returns the function that waits for it. NCCL
  // does not wait for the processes to agree, since their disagreement ends its kernels too.
  template <class Work>
  std::function<void()> start(const std::string& name, const Tensor& given, const Tensor& staged,
                              const Work& work) {
    std::string description =
        fmt::format("called {} on {} elements of {} on {}", name, given.numel(),
                    shown(given.scalar_type()), given.is_cuda() ? "cuda" : "cpu");
    if (!takes_nccl(staged)) {
      return [done = messenger.send(std::move(description),
                                    [this, work] { work(messenger.world()); })] { done.wait(); };
    }
    const nccl::Communicator& gpus = communicator_on(staged.device());
    messenger.send(std::move(description));
    const cuda::Stream current = cuda::Stream::current(staged.device().index());
    const cuda::Stream chosen = detail::fused::is_capturing() ? current : *side_stream;
    chosen.wait(current);
    const cuda::StreamGuard guard(chosen);
    work(gpus);
    return [chosen] { cuda::Stream::current(chosen.device().index()).wait(chosen); };
  }

  // MPI has no average.
  Tensor finished(const Tensor& sums, ReduceOp op) const {
    return op == ReduceOp::kAverage && !takes_nccl(sums) ? sums.div_(messenger.world().size) : sums;
  }

  const bool use_nccl;
  std::optional<cuda::Stream> side_stream;
  std::unique_ptr<nccl::Communicator> communicator;
  Messenger messenger;  // It ends first, so a process that leaves early does not wait in NCCL.
};

ProcessGroup::ProcessGroup(const GroupOptions& options)
    : state_(std::make_unique<State>(options)) {}
ProcessGroup::~ProcessGroup() = default;

int ProcessGroup::rank() const { return state_->messenger.world().rank; }
int ProcessGroup::size() const { return state_->messenger.world().size; }
int ProcessGroup::local_rank() const { return state_->messenger.world().local_rank; }

std::function<void()> ProcessGroup::start_all_reduce(const Tensor& tensor, ReduceOp op) {
  check_reducible(tensor, op);
  check_writable(tensor, "the tensor");
  const Tensor target = tensor.detach(), staged = state_->staged(target, /*for_arithmetic=*/true);
  const auto wait = state_->start(fmt::format("all_reduce ({})", name_of(op)), tensor, staged,
                                  [numbers = real_numbers_of(staged), op](const auto& back_end) {
                                    back_end.all_reduce(numbers, op);
                                  });
  return [state = state_.get(), wait, target, staged, op] {
    wait();
    target.copy_(state->finished(staged, op));
  };
}

void ProcessGroup::all_reduce(const Tensor& tensor, ReduceOp op) { start_all_reduce(tensor, op)(); }

void ProcessGroup::broadcast(const Tensor& tensor, int root) {
  TENON_CHECK(root >= 0 && root < size(), "broadcast: expected a root below {}, got {}", size(),
              root);
  check_writable(tensor, "the tensor");
  const Tensor target = tensor.detach(), staged = state_->staged(target, /*for_arithmetic=*/false);
  state_->start(fmt::format("broadcast from {}", root), tensor, staged,
                [bytes = bytes_of(staged), root](const auto& back_end) {
                  back_end.broadcast(bytes, root);
                })();
  if (rank() != root) target.copy_(staged);
}

Tensor ProcessGroup::all_gather(const Tensor& tensor) {
  const Tensor staged = state_->staged(tensor.detach(), /*for_arithmetic=*/false);
  Shape shape{size()};
  shape.append(tensor.sizes());
  const Tensor all = staged.new_empty(shape);
  state_->start("all_gather", tensor, staged,
                [to = bytes_of(all), from = bytes_of(staged)](const auto& back_end) {
                  back_end.all_gather(to, from);
                })();
  return all.to(tensor.device());
}

Tensor ProcessGroup::reduce_scatter(const Tensor& tensor, ReduceOp op) {
  check_reducible(tensor, op);
  TENON_CHECK(tensor.dim() > 0 && tensor.size(0) % size() == 0,
              "reduce_scatter: expected a first size that {} divides, got shape {}", size(),
              tensor.sizes());
  const Tensor staged = state_->staged(tensor.detach(), /*for_arithmetic=*/true);
  Shape shape(tensor.sizes());
  shape[0] /= size();
  const Tensor own = staged.new_empty(shape);
  state_->start(fmt::format("reduce_scatter ({})", name_of(op)), tensor, staged,
                [to = real_numbers_of(own), from = real_numbers_of(staged),
                 op](const auto& back_end) { back_end.reduce_scatter(to, from, op); })();
  return state_->finished(own, op).to(tensor.options());
}

void ProcessGroup::barrier() {
  if (state_->side_stream) state_->side_stream->synchronize();
  state_->messenger.send("called barrier").wait();
}

}  // namespace tenon::distributed
