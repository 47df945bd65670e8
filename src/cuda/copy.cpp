// Copies between the host and a GPU, and between two GPUs.
#include "cuda/allocator.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

// Lets `device` access the memory of `owner` directly. That fails between some pairs of GPUs and
// beyond eight peers, and CUDA then copies through the host.
void enable_peer_access(DeviceIndex device, DeviceIndex owner) {
  static constinit std::array<std::array<std::once_flag, kMaxDevices>, kMaxDevices> once;
  std::call_once(once[device][owner], [&] {
    const DeviceGuard guard(Device(kCUDA, device));
    int possible = 0;
    ignore(cudaDeviceCanAccessPeer(&possible, device, owner));
    if (possible != 0) share_allocations(owner, device);
  });
}

void copy_between_gpus(const Tensor& target, const Tensor& source) {
  const DeviceIndex to = target.device().index();
  const DeviceIndex from = source.device().index();
  const StreamState& stream = current_stream(to);
  const StreamState& source_stream = current_stream(from);
  TENON_CHECK(source_stream.capture == nullptr,
              "cannot copy between devices while a graph is being captured");
  check(order_after(stream, source_stream), "cudaStreamWaitEvent");
  enable_peer_access(to, from);
  enable_peer_access(from, to);
  check(cudaMemcpyPeerAsync(device_address(target), to, device_address(source), from,
                            source.nbytes(), stream.native),
        "cudaMemcpyPeerAsync");
  check(order_after(source_stream, stream), "cudaStreamWaitEvent");
}

}  // namespace

void copy_bytes(const Tensor& target, const Tensor& source, bool non_blocking) {
  const DeviceGuard guard(target.is_cuda() ? target.device() : source.device());
  check_not_capturing("copy between devices");
  if (target.is_cuda() && source.is_cuda()) return copy_between_gpus(target, source);
  check(cudaMemcpyAsync(device_address(target), device_address(source), source.nbytes(),
                        cudaMemcpyDefault, current_stream().native),
        "cudaMemcpyAsync");
  if (!non_blocking) Stream::current().synchronize();
}

}  // namespace tenon::cuda
