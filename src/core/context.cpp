// The process-wide switches.
#include <tenon/context.h>

#include <atomic>

namespace tenon {
namespace {

constinit std::atomic<bool> use_cudnn = true;
constinit std::atomic<bool> use_onednn = true;
constinit std::atomic<bool> benchmark_cudnn = false;
constinit std::atomic<bool> deterministic_cudnn = false;
constinit std::atomic<bool> tf32_cudnn = true;
constinit std::atomic<bool> tf32_cublas = false;
constinit std::atomic<bool> deterministic = false;
constinit std::atomic<bool> deterministic_warns = false;

}  // namespace

bool Context::userEnabledCuDNN() const { return use_cudnn; }
void Context::setUserEnabledCuDNN(bool enabled) { use_cudnn = enabled; }
bool Context::userEnabledMkldnn() const { return use_onednn; }
void Context::setUserEnabledMkldnn(bool enabled) { use_onednn = enabled; }
bool Context::benchmarkCuDNN() const { return benchmark_cudnn; }
void Context::setBenchmarkCuDNN(bool enabled) { benchmark_cudnn = enabled; }
bool Context::deterministicCuDNN() const { return deterministic_cudnn; }
void Context::setDeterministicCuDNN(bool enabled) { deterministic_cudnn = enabled; }
bool Context::allowTF32CuDNN() const { return tf32_cudnn; }
void Context::setAllowTF32CuDNN(bool allowed) { tf32_cudnn = allowed; }
bool Context::allowTF32CuBLAS() const { return tf32_cublas; }
void Context::setAllowTF32CuBLAS(bool allowed) { tf32_cublas = allowed; }
bool Context::deterministicAlgorithms() const { return deterministic; }
bool Context::deterministicAlgorithmsWarnOnly() const { return deterministic_warns; }

void Context::setDeterministicAlgorithms(bool enabled, bool warn_only) {
  deterministic = enabled;
  deterministic_warns = warn_only;
}

Context& globalContext() {
  static constinit Context context;
  return context;
}

}  // namespace tenon
