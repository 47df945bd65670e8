// The memory that views share.
#pragma once

#include <tenon/device.h>

#include <atomic>
#include <cstddef>

namespace tenon {

/// Describes a block of memory, and how to free it.
struct Memory {
  void* data = nullptr;
  int64_t bytes = 0;
  void (*release)(void* context) = nullptr;
  void* context = nullptr;
};

/// Returns host memory that is aligned for any SIMD vector. Throws OutOfMemoryError.
Memory allocate_host(int64_t bytes);

/// Returns the largest power of two, up to `limit`, that divides an address.
inline int64_t alignment_of(const void* address, int64_t limit) {
  const int64_t bits = reinterpret_cast<intptr_t>(address) | limit;
  return bits & -bits;
}

/// Is the base of what autograd attaches to a tensor or to a storage.
struct Attachment {
  virtual ~Attachment() = default;
};

/// Owns a block of memory. Each TensorImpl that views it holds one reference.
struct Storage {
  Storage(Memory memory, bool borrowed) : memory(memory), borrowed(borrowed) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    delete write_log.load(std::memory_order_relaxed);
    if (memory.release != nullptr) memory.release(memory.context);
  }

  bool has_write_log() const { return write_log.load(std::memory_order_relaxed) != nullptr; }

  Memory memory;
  const bool borrowed;     ///< The memory is the user's, so it cannot grow.
  bool read_only = false;  ///< Its owner forbids writing.
  std::atomic<int32_t> references = 0;
  std::atomic<int32_t> saved_references = 0;  ///< Autograd's saved tensors hold this many of them.
  std::atomic<uint32_t> families = 0;         ///< This is the last TensorImpl::family given out.
  std::atomic<uint64_t> version = 0;          ///< Each operator that writes the memory raises it.
  std::atomic<Attachment*> write_log = nullptr;  ///< autograd/history.h explains it.
};

}  // namespace tenon
