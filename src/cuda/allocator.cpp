#include "cuda/allocator.h"

#include <bit>

#include "cuda/captures.h"
#include "cuda/context.h"
#include "cuda/graph_memory.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

constexpr int64_t kLargestCachedBlock = int64_t{8} << 20;
constexpr int64_t kCachedBytesPerStream = int64_t{64} << 20;
constexpr int64_t kMaxDeferredBytes = int64_t{256} << 20;
constexpr size_t kMaxDeferredBlocks = 4096;

struct Pool {
  void count_allocation(int64_t bytes) {
    const int64_t now = allocated.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    for (int64_t most = most_allocated.load(std::memory_order_relaxed); now > most;) {
      if (most_allocated.compare_exchange_weak(most, now, std::memory_order_relaxed)) break;
    }
  }

  cudaMemPool_t native;  // It is null on a device without memory pools.
  // This stream runs no kernels. It allocates for captures, and frees blocks that are known to be
  // idle.
  Stream service;
  std::atomic<int64_t> allocated = 0, most_allocated = 0;
  std::atomic<int64_t> in_blocks = 0;  // It also counts the cached and the deferred blocks.

  std::mutex deferred_mutex = {};
  std::vector<Block*> deferred = {};
  int64_t deferred_bytes = 0;
};

cudaMemPool_t create_native_pool(DeviceIndex device) {
  cudaMemPoolProps wanted{};
  wanted.allocType = cudaMemAllocationTypePinned;
  wanted.location.type = cudaMemLocationTypeDevice;
  wanted.location.id = static_cast<uint8_t>(device);
  cudaMemPool_t native = nullptr;
  check(cudaMemPoolCreate(&native, &wanted), "cudaMemPoolCreate");
  uint64_t keep = UINT64_MAX;  // By default a pool empties itself at each synchronisation.
  check(cudaMemPoolSetAttribute(native, cudaMemPoolAttrReleaseThreshold, &keep),
        "cudaMemPoolSetAttribute");
  return native;
}

Pool& pool_of(DeviceIndex device) {
  static constinit std::array<std::once_flag, kMaxDevices> once;
  static constinit std::array<Pool*, kMaxDevices> pools = {};
  std::call_once(once[device], [&] {
    const DeviceGuard guard(Device(kCUDA, device));
    pools[device] = new Pool{
        properties(device).has_memory_pools ? create_native_pool(device) : nullptr, Stream(device)};
  });
  return *pools[device];
}

bool is_cacheable(int64_t bytes, DeviceIndex device) {
  return bytes <= kLargestCachedBlock || pool_of(device).native == nullptr;
}

Block* take_cached(int64_t bytes, StreamState& stream) {
  if (!is_cacheable(bytes, stream.device)) return nullptr;
  const std::lock_guard lock(stream.cache_mutex);
  std::vector<Block*>& blocks = stream.cached[bytes];
  if (blocks.empty()) return nullptr;
  Block* block = blocks.back();
  blocks.pop_back();
  stream.cached_bytes -= bytes;
  block->references.store(1, std::memory_order_relaxed);
  return block;
}

bool try_to_cache(Block* block) {
  StreamState& home = *block->home;
  if (!is_cacheable(block->bytes, home.device)) return false;
  const Pool& pool = pool_of(home.device);
  const std::lock_guard lock(home.cache_mutex);
  // With a pool, the service stream caches nothing, so a capture always takes new blocks.
  const bool is_full = home.cached_bytes + block->bytes > kCachedBytesPerStream;
  if (pool.native != nullptr && (is_full || &home == &StreamState::of(pool.service))) return false;
  home.cached[block->bytes].push_back(block);
  home.cached_bytes += block->bytes;
  return true;
}

// Gives a block back to CUDA after the work now on `stream`, whose device must be current.
void free_block(Block* block, const StreamState& stream) noexcept {
  Pool& pool = pool_of(stream.device);
  ignore(pool.native != nullptr ? cudaFreeAsync(block->data, stream.native)
                                : cudaFree(block->data));
  pool.in_blocks -= block->bytes;
  delete block;
}

void defer_free(Block* block) {
  Pool& pool = pool_of(block->home->device);
  const std::lock_guard lock(pool.deferred_mutex);
  pool.deferred.push_back(block);
  pool.deferred_bytes += block->bytes;
}

// Waits for the current device, then frees `blocks` and the deferred ones. The caller must hold a
// NoCaptures.
void free_after_device_wait(Pool& pool, std::vector<Block*> blocks) {
  {
    const std::lock_guard lock(pool.deferred_mutex);
    blocks.insert(blocks.end(), pool.deferred.begin(), pool.deferred.end());
    pool.deferred.clear();
    pool.deferred_bytes = 0;
  }
  const cudaError_t status = cudaDeviceSynchronize();
  for (Block* block : blocks) {
    if (status == cudaSuccess) {
      free_block(block, StreamState::of(pool.service));
    } else {
      defer_free(block);
    }
  }
  check(status, "cudaDeviceSynchronize");
}

// Frees the deferred blocks once there are too many, unless a capture forbids waiting for the
// device.
void limit_deferred_memory(Pool& pool) {
  {
    const std::lock_guard lock(pool.deferred_mutex);
    if (pool.deferred_bytes < kMaxDeferredBytes && pool.deferred.size() < kMaxDeferredBlocks)
      return;
  }
  if (capturing()) return;
  try {
    const NoCaptures no_captures;
    free_after_device_wait(pool, {});
  } catch (const Error&) {
  }
}

// Empties the cache, unless a capture forbids waiting for the device.
void try_to_empty_cache() {
  ignore(cudaErrorMemoryAllocation);
  try {
    empty_cache();
  } catch (const Error&) {
  }
}

[[noreturn]] void throw_with_sizes(const std::string& what) {
  ignore(cudaErrorMemoryAllocation);
  size_t free = 0;
  size_t total = 0;
  ignore(cudaMemGetInfo(&free, &total));
  throw OutOfMemoryError(fmt::format(
      "out of memory on cuda:{}: could not allocate {}; tensors hold {} bytes, and {} of the "
      "device's {} are free",
      int{current_device()}, what, memory_allocated(), free, total));
}

Block* take_from_pool(int64_t bytes, StreamState& stream) {
  const DeviceGuard guard(Device(kCUDA, stream.device));
  Pool& pool = pool_of(stream.device);
  limit_deferred_memory(pool);
  void* data = nullptr;
  const auto attempt = [&] {
    return pool.native != nullptr
               ? cudaMallocFromPoolAsync(&data, bytes, pool.native, stream.native)
               : cudaMalloc(&data, bytes);
  };
  cudaError_t status = attempt();
  if (status == cudaErrorMemoryAllocation) {
    try_to_empty_cache();
    status = attempt();
  }
  if (status == cudaErrorMemoryAllocation) throw_with_sizes(fmt::format("{} bytes", bytes));
  check(status, "allocating device memory");
  pool.in_blocks += bytes;
  return new Block{data, bytes, &stream};
}

Block* take_block(int64_t bytes, StreamState& stream) {
  Block* block = take_cached(bytes, stream);
  if (block == nullptr) block = take_from_pool(bytes, stream);
  pool_of(stream.device).count_allocation(bytes);
  return block;
}

void release_pinned(void* data) noexcept {
  const CleanupGuard guard(device_with_context());
  ignore(cudaFreeHost(data));
}

}  // namespace

// There are eight size classes for each power of two, so at most an eighth is wasted.
int64_t size_class(int64_t bytes, DeviceIndex device) {
  if (!is_cacheable(bytes, device) || bytes > INT64_MAX / 2) return bytes;
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return round_up(bytes, std::max<int64_t>(step, 512));
}

Block* take_block_for_graph(int64_t bytes, DeviceIndex device) {
  StreamState& service = StreamState::of(pool_of(device).service);
  Block* block = take_block(bytes, service);
  ignore(cudaStreamSynchronize(service.native));
  return block;
}

void release_block(void* context) noexcept {
  auto* block = static_cast<Block*>(context);
  if (block->references.fetch_sub(1, std::memory_order_acq_rel) > 1 || forked_after_start()) return;
  StreamState& home = *block->home;
  pool_of(home.device).allocated.fetch_sub(block->bytes, std::memory_order_relaxed);
  if (block->used_on_any_stream) return defer_free(block);
  for (const StreamState* other : block->other_streams) ignore(order_after(home, *other));
  block->other_streams.clear();
  block->last_other_stream.store(nullptr, std::memory_order_relaxed);
  if (try_to_cache(block)) return;
  const CleanupGuard guard(home.device);  // A null stream means the current device's default one.
  free_block(block, home);
}

void add_other_stream(Block& block, StreamState& stream) {
  if (&stream == block.home || block.last_other_stream.load(std::memory_order_relaxed) == &stream)
    return;
  const std::lock_guard lock(block.home->cache_mutex);
  if (std::find(block.other_streams.begin(), block.other_streams.end(), &stream) ==
      block.other_streams.end()) {
    block.other_streams.push_back(&stream);
  }
  block.last_other_stream.store(&stream, std::memory_order_relaxed);
}

void throw_out_of_memory(const std::string& what) {
  try_to_empty_cache();
  throw_with_sizes("memory for " + what);
}

void throw_if_out_of_memory(const char* what) {
  constexpr size_t kScarce = 128 << 20;
  size_t free = kScarce, total = 0;
  if (is_available()) ignore(cudaMemGetInfo(&free, &total));
  if (free < kScarce) throw_out_of_memory(what);
}

Memory allocate(int64_t bytes, DeviceIndex device) {
  StreamState& stream = current_stream(resolve(device));
  if (bytes == 0) return {};
  const int64_t rounded = size_class(bytes, stream.device);
  const bool captured = stream.capture != nullptr;
  Block* block = captured ? memory_of(*stream.capture).allocate(rounded, stream.device)
                          : take_block(rounded, stream);
  block->producer = captured ? kNoThread : thread_number();
  return {block->data, bytes, release_block, block};
}

Memory allocate_pinned(int64_t bytes) {
  resolve(-1);
  if (bytes == 0) return {};
  const DeviceGuard guard(Device(kCUDA, device_with_context()));
  void* data = nullptr;
  const cudaError_t status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
  if (status == cudaErrorMemoryAllocation) {
    ignore(status);
    throw OutOfMemoryError(fmt::format("could not pin {} bytes of host memory", bytes));
  }
  check(status, "cudaHostAlloc");
  return {data, bytes, release_pinned, data};
}

Block* block_of(const Memory& memory) {
  return memory.release == release_block ? static_cast<Block*>(memory.context) : nullptr;
}

void note_use(const Memory& memory) {
  Block* block = block_of(memory);
  if (block == nullptr) return;
  StreamState& stream = current_stream(block->home->device);
  if (stream.capture != nullptr) {
    memory_of(*stream.capture).hold(*block);
  } else {
    add_other_stream(*block, stream);
  }
}

void record_on_any_stream(const Tensor& tensor) {
  if (Block* block = block_of(impl(tensor).storage->memory)) block->used_on_any_stream = true;
}

void share_allocations(DeviceIndex owner, DeviceIndex peer) {
  const Pool& pool = pool_of(owner);
  cudaMemAccessDesc access{};
  access.location.type = cudaMemLocationTypeDevice;
  access.location.id = static_cast<uint8_t>(peer);
  access.flags = cudaMemAccessFlagsProtReadWrite;
  if (pool.native != nullptr) ignore(cudaMemPoolSetAccess(pool.native, &access, 1));
  // This call covers memory from cudaMalloc(), as most borrowed memory is, but not a pool's.
  ignore(cudaDeviceEnablePeerAccess(owner, 0));
}

size_t memory_allocated(DeviceIndex device) { return pool_of(resolve(device)).allocated; }

size_t max_memory_allocated(DeviceIndex device) { return pool_of(resolve(device)).most_allocated; }

void reset_peak_memory_stats(DeviceIndex device) {
  Pool& pool = pool_of(resolve(device));
  pool.most_allocated = pool.allocated.load();
}

size_t memory_reserved(DeviceIndex device) {
  device = resolve(device);
  const Pool& pool = pool_of(device);
  if (pool.native == nullptr) return pool.in_blocks;
  const DeviceGuard guard(Device(kCUDA, device));
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool.native, cudaMemPoolAttrReservedMemCurrent, &bytes),
        "cudaMemPoolGetAttribute");
  return bytes;
}

void empty_cache(DeviceIndex device) {
  device = resolve(device);
  const DeviceGuard guard(Device(kCUDA, device));
  check_not_capturing("empty the cache");
  Pool& pool = pool_of(device);
  const NoCaptures no_captures;
  std::vector<Block*> idle;
  for (StreamState* stream : streams_of(device)) {
    const std::lock_guard lock(stream->cache_mutex);
    for (const auto& [bytes, blocks] : stream->cached)
      idle.insert(idle.end(), blocks.begin(), blocks.end());
    stream->cached.clear();
    stream->cached_bytes = 0;
  }
  free_after_device_wait(pool, std::move(idle));
  if (pool.native == nullptr) return;
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  check(cudaMemPoolTrimTo(pool.native, 0), "cudaMemPoolTrimTo");
}

}  // namespace tenon::cuda
