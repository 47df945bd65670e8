#include "cuda/allocator.h"

#include <bit>

#include "cuda/captures.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

constexpr int64_t kLargestCachedBlock = int64_t{8} << 20;
constexpr int64_t kCachedBytesPerStream = int64_t{64} << 20;

struct Pool {
  cudaMemPool_t native;
  Stream service;  // Runs no kernels: serves captures, and frees what is known to be idle.
  std::atomic<int64_t> allocated = 0;
};

Pool& pool_of(DeviceIndex device) {
  static constinit std::array<std::once_flag, kMaxDevices> once;
  static constinit std::array<Pool*, kMaxDevices> pools = {};
  std::call_once(once[device], [&] {
    cudaMemPoolProps wanted{};
    wanted.allocType = cudaMemAllocationTypePinned;
    wanted.location.type = cudaMemLocationTypeDevice;
    wanted.location.id = static_cast<uint8_t>(device);
    cudaMemPool_t native = nullptr;
    check(cudaMemPoolCreate(&native, &wanted), "cudaMemPoolCreate");
    uint64_t keep = UINT64_MAX;  // By default a pool empties itself at each synchronisation.
    check(cudaMemPoolSetAttribute(native, cudaMemPoolAttrReleaseThreshold, &keep),
          "cudaMemPoolSetAttribute");
    pools[device] = new Pool{native, Stream(device)};
  });
  return *pools[device];
}

// Cached sizes come in eight steps for each power of two, so at most an eighth is wasted.
int64_t size_class(int64_t bytes) {
  if (bytes > kLargestCachedBlock) return bytes;
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return round_up(bytes, std::max<int64_t>(step, 512));
}

Block* take_cached(int64_t bytes, StreamState& stream) {
  if (bytes > kLargestCachedBlock) return nullptr;
  const std::lock_guard lock(stream.cache_mutex);
  std::vector<Block*>& blocks = stream.cached[bytes];
  if (blocks.empty()) return nullptr;
  Block* block = blocks.back();
  blocks.pop_back();
  stream.cached_bytes -= bytes;
  block->references.store(1, std::memory_order_relaxed);
  return block;
}

// Does nothing while a capture rules it out.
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
  void* data = nullptr;
  const auto attempt = [&] {
    return cudaMallocFromPoolAsync(&data, bytes, pool_of(stream.device).native, stream.native);
  };
  cudaError_t status = attempt();
  if (status == cudaErrorMemoryAllocation) {
    try_to_empty_cache();
    status = attempt();
  }
  if (status == cudaErrorMemoryAllocation) throw_with_sizes(fmt::format("{} bytes", bytes));
  check(status, "cudaMallocFromPoolAsync");
  return new Block{data, bytes, &stream};
}

Block* take_block(int64_t bytes, StreamState& stream) {
  Block* block = take_cached(bytes, stream);
  if (block == nullptr) block = take_from_pool(bytes, stream);
  pool_of(stream.device).allocated.fetch_add(bytes, std::memory_order_relaxed);
  return block;
}

void release_block(void* context) noexcept {
  auto* block = static_cast<Block*>(context);
  if (block->references.fetch_sub(1, std::memory_order_acq_rel) > 1 || forked_after_start()) return;
  StreamState& home = *block->home;
  for (const StreamState* visitor : block->visitors) ignore(order_after(home, *visitor));
  block->visitors.clear();
  block->last_visitor.store(nullptr, std::memory_order_relaxed);
  pool_of(home.device).allocated.fetch_sub(block->bytes, std::memory_order_relaxed);
  if (block->bytes <= kLargestCachedBlock) {
    const std::lock_guard lock(home.cache_mutex);
    // A block of the service stream is cached nowhere: a capture takes its blocks fresh.
    if (home.cached_bytes + block->bytes <= kCachedBytesPerStream &&
        &home != &StreamState::of(pool_of(home.device).service)) {
      home.cached[block->bytes].push_back(block);
      home.cached_bytes += block->bytes;
      return;
    }
  }
  int current = 0;  // The default stream is that of whichever device is current.
  ignore(cudaGetDevice(&current));
  if (current != home.device) ignore(cudaSetDevice(home.device));
  ignore(cudaFreeAsync(block->data, home.native));
  if (current != home.device) ignore(cudaSetDevice(current));
  delete block;
}

void add_visitor(Block& block, StreamState& stream) {
  if (&stream == block.home || block.last_visitor.load(std::memory_order_relaxed) == &stream)
    return;
  const std::lock_guard lock(block.home->cache_mutex);
  if (std::find(block.visitors.begin(), block.visitors.end(), &stream) == block.visitors.end()) {
    block.visitors.push_back(&stream);
  }
  block.last_visitor.store(&stream, std::memory_order_relaxed);
}

}  // namespace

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
  Block* block = stream.capture != nullptr
                     ? memory_of(*stream.capture).allocate(size_class(bytes), stream.device)
                     : take_block(size_class(bytes), stream);
  return {block->data, bytes, release_block, block};
}

Memory allocate_pinned(int64_t bytes) {
  resolve(-1);
  if (bytes == 0) return {};
  void* data = nullptr;
  const cudaError_t status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
  if (status == cudaErrorMemoryAllocation) {
    ignore(status);
    throw OutOfMemoryError(fmt::format("could not pin {} bytes of host memory", bytes));
  }
  check(status, "cudaHostAlloc");
  return {data, bytes, [](void* block) { ignore(cudaFreeHost(block)); }, data};
}

void note_use(const Memory& memory) {
  if (memory.release != release_block) return;
  auto& block = *static_cast<Block*>(memory.context);
  StreamState& stream = current_stream(block.home->device);
  if (stream.capture != nullptr) {
    memory_of(*stream.capture).hold(block);
  } else {
    add_visitor(block, stream);
  }
}

size_t memory_allocated(DeviceIndex device) { return pool_of(resolve(device)).allocated; }

size_t memory_reserved(DeviceIndex device) {
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool_of(resolve(device)).native, cudaMemPoolAttrReservedMemCurrent,
                                &bytes),
        "cudaMemPoolGetAttribute");
  return bytes;
}

void empty_cache(DeviceIndex device) {
  device = resolve(device);
  check_not_capturing("empty the cache");
  const NoCaptures quiet;
  std::vector<Block*> idle;
  for (StreamState* stream : streams_of(device)) {
    const std::lock_guard lock(stream->cache_mutex);
    for (const auto& [bytes, blocks] : stream->cached)
      idle.insert(idle.end(), blocks.begin(), blocks.end());
    stream->cached.clear();
    stream->cached_bytes = 0;
  }
  const DeviceGuard guard(Device(kCUDA, device));
  const Pool& pool = pool_of(device);
  ignore(cudaDeviceSynchronize());
  for (Block* block : idle) {
    ignore(cudaFreeAsync(block->data, StreamState::of(pool.service).native));
    delete block;
  }
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  check(cudaMemPoolTrimTo(pool.native, 0), "cudaMemPoolTrimTo");
}

Block* GraphMemory::allocate(int64_t bytes, DeviceIndex device) {
  Block* best = nullptr;
  for (Block* block : allocated_) {
    const bool fits = block->bytes >= bytes && block->bytes / 4 <= bytes && block->references == 1;
    if (fits && (best == nullptr || block->bytes < best->bytes)) best = block;
  }
  if (best != nullptr) {
    ++best->references;
    return best;
  }
  StreamState& service = StreamState::of(pool_of(device).service);
  Block* block = take_block(bytes, service);
  allocated_.push_back(block);
  hold(*block);
  // From here on the block is valid on every stream, whichever the graph is replayed on.
  ignore(cudaStreamSynchronize(service.native));
  return block;
}

void GraphMemory::hold(Block& block) {
  if (held_.insert(&block).second) ++block.references;
}

void GraphMemory::note_replay(StreamState& stream) {
  if (!replayed_on_.insert(&stream).second) return;
  for (Block* block : held_) add_visitor(*block, stream);
}

GraphMemory::~GraphMemory() {
  for (Block* block : held_) release_block(block);
}

}  // namespace tenon::cuda
