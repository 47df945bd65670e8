#include "core/storage.h"

#include <cstdlib>

#include "core/check.h"

namespace tenon {

Memory allocate_host(int64_t bytes) {
  constexpr uintptr_t kAlignment = 64;
  if (bytes == 0) return {};
  // Aligning by hand keeps malloc's fast path, which posix_memalign leaves.
  void* block = std::malloc(static_cast<size_t>(bytes) + kAlignment);
  if (block == nullptr) {
    throw OutOfMemoryError(fmt::format("out of host memory: could not allocate {} bytes", bytes));
  }
  const uintptr_t padding = (kAlignment - reinterpret_cast<uintptr_t>(block)) % kAlignment;
  return {static_cast<char*>(block) + padding, bytes, std::free, block};
}

}  // namespace tenon
