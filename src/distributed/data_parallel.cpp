#include <tenon/autograd.h>
#include <tenon/distributed.h>

#include "core/check.h"

namespace tenon::distributed {
namespace {

// Its parameters have one dtype and one device. A last element for each says whether it had a
// gradient.
struct Bucket {
  bool suits(const Tensor& parameter, int64_t most_bytes) const {
    return parameter.scalar_type() == parameters[0].scalar_type() &&
           parameter.device() == parameters[0].device() && bytes < most_bytes;
  }

  void send(ProcessGroup& group) {
    const Tensor present = parameters[0].new_ones(std::ssize(parameters));
    std::vector<Tensor> pieces;
    for (const Tensor& parameter : parameters) {
      if (!parameter.grad().defined()) present[std::ssize(pieces)].zero_();
      pieces.push_back(parameter.grad().defined() ? parameter.grad().flatten()
                                                  : parameter.new_zeros(parameter.numel()));
    }
    pieces.push_back(present);
    flat = cat(pieces);
    wait = group.start_all_reduce(flat, ReduceOp::kAverage);
  }

  void receive() {
    std::exchange(wait, nullptr)();
    int64_t start = 0, flag = -std::ssize(parameters);
    for (const Tensor& parameter : parameters) {
      const Tensor mean =
          flat.narrow(0, std::exchange(start, start + parameter.numel()), parameter.numel());
      const Tensor is_present = flat[flag++];
      // A parameter that no process used keeps no gradient, so the optimiser leaves it alone.
      if (!parameter.grad().defined() && is_present.is_nonzero())
        parameter.mutable_grad() = empty_like(parameter);
      if (parameter.grad().defined()) parameter.grad().copy_(mean.view(parameter.sizes()));
    }
    flat.reset();
  }

  std::vector<Tensor> parameters;
  int64_t bytes = 0;
  size_t ready = 0;
  Tensor flat;
  std::function<void()> wait;
};

}  // namespace

struct DataParallel::State {
  explicit State(ProcessGroup& group) : group(group) {}

  // Every process must send the buckets in one order, whichever become ready first.
  void send_ready(bool is_last_chance) {
    const NoGradGuard no_grad;
    for (; sent < buckets.size() &&
           (is_last_chance || buckets[sent].ready >= buckets[sent].parameters.size());
         ++sent)
      buckets[sent].send(group);
  }

  void note_gradient(size_t bucket) {
    if (!is_synchronizing) return;
    if (pass.expired()) begin_pass();
    ++buckets[bucket].ready;
    send_ready(/*is_last_chance=*/false);
  }

  // The callback owns the token, which therefore expires even if the pass throws.
  void begin_pass() {
    sent = 0;
    for (Bucket& bucket : buckets) bucket.ready = 0;
    const auto token = std::make_shared<bool>();
    pass = token;
    autograd::queue_callback([this, token] {
      send_ready(/*is_last_chance=*/true);
      const NoGradGuard no_grad;
      for (Bucket& bucket : buckets) bucket.receive();
    });
  }

  ProcessGroup& group;
  std::vector<Bucket> buckets;
  std::vector<std::pair<Tensor, unsigned>> hooks;
  size_t sent = 0;
  bool is_synchronizing = true;
  std::weak_ptr<bool> pass;
};

DataParallel::DataParallel(const nn::Module& module, ProcessGroup& group, int64_t bucket_bytes)
    : state_(std::make_unique<State>(group)) {
  std::vector<Tensor> parameters = module.parameters();
  for (const std::vector<Tensor>& tensors : {parameters, module.buffers()}) {
    for (const Tensor& tensor : tensors) group.broadcast(tensor);
  }
  // The backward pass reaches the last parameters first.
  std::ranges::reverse(parameters);
  std::vector<Bucket>& buckets = state_->buckets;
  for (const Tensor& parameter : parameters) {
    if (!parameter.requires_grad()) continue;
    if (buckets.empty() || !buckets.back().suits(parameter, bucket_bytes)) buckets.emplace_back();
    buckets.back().parameters.push_back(parameter);
    buckets.back().bytes += static_cast<int64_t>(parameter.nbytes());
    const auto hook = [state = state_.get(), index = buckets.size() - 1] {
      state->note_gradient(index);
    };
    state_->hooks.emplace_back(parameter,
                               autograd::register_post_accumulate_grad_hook(parameter, hook));
  }
}

DataParallel::~DataParallel() {
  for (const auto& [parameter, id] : state_->hooks) parameter.remove_hook(id);
}

void DataParallel::set_synchronizing(bool is_on) { state_->is_synchronizing = is_on; }

}  // namespace tenon::distributed
