// The allocator of host memory. The C library returns large blocks to the system, and each fresh
// page then costs a fault. Freed large blocks therefore wait in a cache for the next tensor of
// their size.
#include "core/storage.h"

#include <tenon/context.h>

#include <bit>
#include <cstdlib>
#include <mutex>

#include "core/os/fork_safe_mutex.h"
#include "core/os/pages.h"
#include "core/shape.h"

namespace tenon {
namespace {

constexpr int64_t kAlignment = 64;
constexpr int64_t kSmallestCached = 64 << 10;
// In the C library's heap, larger blocks would leave holes that never return to the system.
constexpr int64_t kSmallestMapped = 1 << 20;
constexpr int64_t kHugePage = 2 << 20;
constexpr size_t kLargestUnchecked = size_t{1} << 30;  // Every machine has this much memory.

char* aligned(void* address, int64_t alignment) {
  return static_cast<char*>(address) + (-reinterpret_cast<intptr_t>(address) & (alignment - 1));
}

// This header sits at the start of each block that may be cached.
struct Block {
  int64_t bytes;
  Block *older = nullptr, *newer = nullptr;
};

size_t with_header(int64_t bytes) {
  return static_cast<size_t>(bytes) + sizeof(Block) + kAlignment;
}

void give_to_system(Block* block) {
  if (block->bytes < kSmallestMapped) {
    std::free(block);
  } else {
    unmap_pages(block, with_header(block->bytes));
  }
}

class Cache {
 public:
  static Cache& instance() {
    static auto* const cache = new Cache;
    return *cache;
  }

  Block* take(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    for (Block* block = ends_.older; block != &ends_; block = block->older) {
      if (block->bytes == bytes) return unlink(block);
    }
    return nullptr;
  }

  void give(Block* block) {
    const std::lock_guard lock(mutex_);
    if (static_cast<size_t>(block->bytes) > limit_) return give_to_system(block);
    *block = {.bytes = block->bytes, .older = ends_.older, .newer = &ends_};
    ends_.older = ends_.older->newer = block;
    bytes_ += block->bytes;
    shrink_to(limit_);
  }

  void empty() {
    const std::lock_guard lock(mutex_);
    shrink_to(0);
  }

  void set_limit(size_t bytes) {
    const std::lock_guard lock(mutex_);
    shrink_to(limit_ = bytes);
  }

  HostCacheInfo info() {
    const std::lock_guard lock(mutex_);
    return {bytes_, limit_};
  }

 private:
  Block* unlink(Block* block) {
    block->older->newer = block->newer;
    block->newer->older = block->older;
    bytes_ -= block->bytes;
    return block;
  }

  void shrink_to(size_t bytes) {
    while (bytes_ > bytes) give_to_system(unlink(ends_.newer));
  }

  ForkSafeMutex mutex_;
  // This sentinel closes the ring of blocks: it follows the newest and precedes the oldest.
  Block ends_{.bytes = 0, .older = &ends_, .newer = &ends_};
  size_t bytes_ = 0, limit_ = size_t{1} << 30;
};

// The caller aligns the block by hand, since posix_memalign is slower than malloc's fast path.
void* take_from_system(int64_t bytes) {
  const size_t padded = with_header(bytes);
  const auto attempt = [&]() -> void* {
    if (bytes < kSmallestMapped) return std::malloc(padded);
    // A system that overcommits would grant too large a block, and kill the process on its use.
    if (padded > kLargestUnchecked && exceeds_machine_memory(padded)) return nullptr;
    return map_pages(padded);
  };
  void* block = attempt();
  if (block == nullptr) {
    empty_host_cache();
    block = attempt();
  }
  if (block == nullptr)
    throw OutOfMemoryError(fmt::format("out of host memory: could not allocate {} bytes", bytes));
  return block;
}

}  // namespace

Memory allocate_host(int64_t bytes) {
  if (bytes == 0) return {};
  if (bytes < kSmallestCached || bytes > INT64_MAX / 2) {  // The system refuses a huge size.
    void* block = take_from_system(bytes);
    return {aligned(block, kAlignment), bytes, std::free, block};
  }
  // There are eight size classes for each power of two, so at most an eighth is wasted.
  const int64_t rounded =
      round_up(bytes, static_cast<int64_t>(std::bit_floor<uint64_t>(bytes) / 8));
  Block* block = Cache::instance().take(rounded);
  if (block == nullptr) {
    block = new (take_from_system(rounded)) Block{rounded};
    if (bytes >= 2 * kHugePage)
      advise_huge_pages(aligned(block, kHugePage), (bytes / kHugePage - 1) * kHugePage);
  }
  return {aligned(block + 1, kAlignment), bytes,
          [](void* used) { Cache::instance().give(static_cast<Block*>(used)); }, block};
}

HostCacheInfo host_cache_info() { return Cache::instance().info(); }
void set_host_cache_limit(size_t bytes) { Cache::instance().set_limit(bytes); }
void empty_host_cache() { Cache::instance().empty(); }

}  // namespace tenon
