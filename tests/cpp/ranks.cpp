// One process of the tests of tenon::distributed. Usage: tenon-ranks JOB DEVICE [mpi]
#include <tenon/distributed.h>
#include <tenon/nn.h>
#include <tenon/optim.h>
#include <tenon/tenon.h>

#include <csignal>
#include <iostream>
#include <thread>

namespace {

using namespace tenon;
using distributed::ProcessGroup, distributed::ReduceOp;

void expect(const char* what, const Tensor& actual, const Tensor& expected) {
  if (actual.sizes() != expected.sizes() || actual.dtype() != expected.dtype() ||
      !actual.allclose(expected, 1e-10, 1e-12))
    throw Error(std::string(what) + " is wrong");
}

void check_collectives(ProcessGroup& group, Device device) {
  const int size = group.size();
  for (const ScalarType dtype : {kFloat, kBFloat16, kShort, kLong, kComplexDouble}) {
    const Tensor all = arange(size * size * 2, device).view({size, 2, size}).mT().to(dtype),
                 own = all[group.rank()];
    expect("all_gather", group.all_gather(own), all);
    expect("reduce_scatter", group.reduce_scatter(own),
           all.sum(0).to(dtype).narrow(0, group.rank(), 1));
    const Tensor sum = own.clone(), copy = own.clone();
    group.all_reduce(sum);
    expect("all_reduce", sum, all.sum(0).to(dtype));
    group.broadcast(copy, size - 1);
    expect("broadcast", copy, all[-1]);
  }
  const Tensor largest = full({}, group.rank(), device);
  group.all_reduce(largest, ReduceOp::kMax);
  expect("the maximum", largest, full({}, size - 1, device));
  group.barrier();
}

// Trains on this rank's share of each batch, in two parts, or without a group on all of it.
Tensor trained(ProcessGroup* group, Device device) {
  manual_seed(group != nullptr ? group->rank() : 0);
  nn::Sequential model(nn::Linear(5, 16), nn::Tanh(), nn::Linear(16, 16),
                       nn::LayerNorm(nn::LayerNormOptions({16})), nn::Linear(16, 2));
  const Tensor rare = model->register_parameter("rare", ones(1));
  model->register_parameter("unused", ones(3));
  model->to(device, kDouble);
  std::optional<distributed::DataParallel> parallel;
  if (group != nullptr) parallel.emplace(*model, *group, /*bucket_bytes=*/500);
  const int64_t shares = group != nullptr ? group->size() : 1,
                rank = group != nullptr ? group->rank() : 0;
  optim::AdamW optimizer(model->parameters(), 0.01);
  for (int step = 0; step < 5; ++step) {
    manual_seed(100 + step);
    const std::vector<Tensor> parts =
        randn({16, 7}, TensorOptions(device).dtype(kDouble)).chunk(shares)[rank].chunk(2);
    optimizer.zero_grad();
    for (const int i : {0, 1}) {
      if (parallel) parallel->set_synchronizing(i == 1);
      Tensor loss = mse_loss(model->forward(parts[i].slice(1, 0, 5)), parts[i].slice(1, 5));
      if (rank == 0) loss = loss + rare.square().sum() * shares;
      loss.backward();
    }
    optimizer.step();
  }
  return nn::utils::parameters_to_vector(model->parameters());
}

void check_capture(ProcessGroup& group, Device device) {
  const Tensor x = ones(4, device);
  group.all_reduce(x, ReduceOp::kAverage);
  cuda::Graph graph;
  graph.capture([&] { group.all_reduce(x.add_(1), ReduceOp::kAverage); });
  graph.replay();
  graph.replay();
  expect("a captured all_reduce", x, full(4, 3., device));
}

// The last rank fails in the way that `job` names, while the others wait for it.
void fail_last_rank(ProcessGroup& group, const std::string& job, Device device) {
  const bool is_last = group.rank() + 1 == group.size();
  if (is_last && job == "returns") return;
  if (is_last && job == "throws") throw Error("a planned failure");
  if (is_last && job == "killed") std::raise(SIGKILL);
  if (is_last && job == "stalls") std::this_thread::sleep_for(std::chrono::minutes(5));
  group.all_reduce(ones(is_last ? 3 : 2, device));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> given(argv + 1, argv + argc);
  const std::string& job = given.at(0);
  const Device device(given.at(1));
  const bool use_nccl = given.size() == 2;
  ProcessGroup group(
      {.use_nccl = use_nccl, .timeout = std::chrono::seconds(job == "stalls" ? 1 : 120)});
  if (device.is_cuda())
    cuda::set_device(static_cast<DeviceIndex>(group.local_rank() % cuda::device_count()));
  if (job != "works") {
    fail_last_rank(group, job, device);
    return 0;
  }
  check_collectives(group, device);
  expect("data-parallel training", trained(&group, device), trained(nullptr, device));
  if (device.is_cuda() && use_nccl) check_capture(group, device);
  std::cout << "rank " + std::to_string(group.rank()) + " agrees\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
