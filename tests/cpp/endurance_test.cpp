// A million calls with ever-changing shapes.
#include <random>

#include "support.h"

namespace tenon::test {
namespace {

class Endurance : public OnEachDevice {};
INSTANTIATE_TEST_SUITE_P(, Endurance, testing::Values(kCPU, kCUDA), device_name);

TEST_P(Endurance, MemoryLevelsOff) {
  set_host_cache_limit(64 << 20);  // The default takes far longer to fill.
  std::mt19937 chance(0);
  const auto size = [&](int64_t most) { return 1 + static_cast<int64_t>(chance() % most); };
  std::vector<Tensor> kept(64);  // The tensors live for different times, which fragments a heap.
  // Each step makes ten calls. The vendors' plans are slow to make, so few steps need one, but
  // enough do to fill their caches.
  const auto run = [&](int steps) {
    size_t resident = 0;  // This is an average, since it varies with the tensors that are alive.
    for (int step = 0; step < steps; ++step) {
      if (step % 100 == 0) resident += resident_bytes() / (steps / 100);
      const Tensor x = ones({size(300), size(step % 50 == 0 ? 9000 : 300)}, here());
      kept[chance() % kept.size()] = cat({x, x + x[0]}).softmax(1).t().contiguous();
      layer_norm(x, x.size(1)).sum(0).argmax();
      if (step % 8 == 0) x.narrow(0, 0, std::min<int64_t>(x.size(0), 16)).mm(x.t());
      if (step % 32 == 0)
        conv2d(ones({1, 4, 2 + size(60), 2 + size(60)}, here()), ones({size(16), 4, 3, 3}, here()));
    }
    return std::pair(resident, GetParam() == kCUDA ? cuda::memory_reserved() : 0);
  };
  run(50'000);
  const auto [host, device] = run(25'000);
  const auto [later_host, later_device] = run(25'000);
  std::cout << "Host " << host << " then " << later_host << ", device " << device << " then "
            << later_device << '\n';
  EXPECT_LE(later_host, host + host / 20);
  EXPECT_LE(later_device, device + (64 << 20));
}

}  // namespace
}  // namespace tenon::test
