#include "core/os/pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

namespace tenon {

void* map_pages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED ? pages : nullptr;
}

void unmap_pages(void* pages, size_t bytes) { munmap(pages, bytes); }

void advise_huge_pages(void* start, size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

void detail::trim_heap() { malloc_trim(0); }

bool exceeds_machine_memory(size_t bytes) {
  struct sysinfo machine {};
  return sysinfo(&machine) == 0 && bytes / machine.mem_unit > machine.totalram + machine.totalswap;
}

}  // namespace tenon
