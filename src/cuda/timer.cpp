// Timing a stream with a pair of CUDA events.
#include "cuda/stream.h"

namespace tenon::cuda {
namespace {

void record(void*& event) {
  check_not_capturing("time the device");
  if (event == nullptr)
    check(cudaEventCreate(reinterpret_cast<cudaEvent_t*>(&event)), "cudaEventCreate");
  check(cudaEventRecord(static_cast<cudaEvent_t>(event), current_stream().native),
        "cudaEventRecord");
}

}  // namespace

Timer::Timer() { record(start_); }

Timer::~Timer() {
  for (void* event : {start_, stop_}) {
    if (event != nullptr) ignore(cudaEventDestroy(static_cast<cudaEvent_t>(event)));
  }
}

double Timer::elapsed_seconds() {
  record(stop_);
  auto* stop = static_cast<cudaEvent_t>(stop_);
  check(cudaEventSynchronize(stop), "cudaEventSynchronize");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(start_), stop),
        "cudaEventElapsedTime");
  return milliseconds * 1e-3;
}

}  // namespace tenon::cuda
