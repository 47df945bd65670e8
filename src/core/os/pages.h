// Memory straight from the operating system.
#pragma once

#include <tenon/export.h>

#include <cstddef>

namespace tenon {

/// Returns fresh pages that hold `bytes`, or null if the system refuses.
void* map_pages(size_t bytes);
void unmap_pages(void* pages, size_t bytes);

/// Asks the system to back a page-aligned range with huge pages. The system may decline.
void advise_huge_pages(void* start, size_t bytes);

/// Whether `bytes` is more than the machine's memory and swap space together.
bool exceeds_machine_memory(size_t bytes);

namespace detail {

/// Gives the system the pages in the holes of the C library's heap. It may take milliseconds.
TENON_API void trim_heap();

}  // namespace detail
}  // namespace tenon
