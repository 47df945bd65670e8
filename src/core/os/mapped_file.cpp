#include "core/os/mapped_file.h"

#include <sys/mman.h>
#include <tenon/from_memory.h>
#include <unistd.h>

#include <system_error>

#include "core/check.h"

namespace tenon::detail {

Tensor map_file(std::FILE* file, int64_t offset, int64_t bytes) {
  const int64_t before = offset % sysconf(_SC_PAGESIZE);
  void* pages = mmap(nullptr, before + bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | (file == nullptr ? MAP_ANONYMOUS : 0),
                     file == nullptr ? -1 : fileno(file), offset - before);
  TENON_CHECK(pages != MAP_FAILED, "cannot map {} bytes: {}", bytes,
              std::generic_category().message(errno));
  return from_blob(
      static_cast<char*>(pages) + before, bytes, [=](void*) { munmap(pages, before + bytes); },
      TensorOptions(kByte));
}

}  // namespace tenon::detail
