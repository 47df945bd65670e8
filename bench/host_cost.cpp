// Measures the host's time for a call on small tensors. It compiles against Tenon, and with
// -DLIBTORCH against libtorch.
#ifdef LIBTORCH
#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#else
#include <tenon/tenon.h>
namespace at = tenon;
#endif

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>

namespace {

using Clock = std::chrono::steady_clock;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

// Prints the microseconds of the first call, and of one call in the fastest of five rounds.
void report(const char* name, const auto& call) {
  constexpr int kCalls = 5000;
  Clock::time_point start = Clock::now();
  call();
  const double first = microseconds_since(start);
  double best = first;
  for (int round = 0; round < 5; ++round) {
    (void)call().cpu();  // This waits until the GPU is idle.
    start = Clock::now();
    for (int i = 0; i < kCalls; ++i) call();
    best = std::min(best, microseconds_since(start) / kCalls);
  }
  std::printf("%s %.0f %.3f\n", name, first, best);
}

}  // namespace

int main(int argc, char** argv) try {
#ifdef LIBTORCH
  const c10::InferenceMode inference;
#endif
  const at::Device device(argc > 1 ? argv[1] : "cuda");
  const auto options = at::device(device).dtype(device.is_cpu() ? at::kFloat : at::kBFloat16);
  const at::Tensor tiny = at::randn({4}, options);
  const at::Tensor other = at::randn({4}, options);
  const at::Tensor x = at::randn({64, 64}, options);
  const at::Tensor y = at::randn({64, 64}, options);
  const at::Tensor row = at::randn({64}, options);
  const at::Tensor bias = at::randn({16}, options);
  const at::Tensor image = at::randn({1, 8, 8, 16}, options).permute({0, 3, 1, 2});
  const at::Tensor weight = at::randn({16, 3, 3, 16}, options).permute({0, 3, 1, 2});
  if (device.is_cpu()) report("add4", [&] { return at::add(tiny, other); });
  report("add", [&] { return at::add(x, y); });
  report("sum", [&] { return at::sum(x); });
  report("layer_norm", [&] { return at::layer_norm(x, {64}, row, row); });
  report("linear", [&] { return at::linear(x, y, row); });
  report("conv2d", [&] { return at::conv2d(image, weight, bias, 1, 1); });
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "host-cost: %s\n", error.what());
  return 1;
}
