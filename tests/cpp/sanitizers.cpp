// The sanitizers' settings for the tests.
#include <tenon/context.h>
#include <tenon/export.h>

#include <cstdlib>

// An absurd size is to be refused at once, as the C library would.
extern "C" TENON_API const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=1024";
}

// LLVM's OpenMP keeps some memory of its own to the end.
extern "C" TENON_API const char* __lsan_default_suppressions() { return "leak:libomp.so"; }
extern "C" TENON_API const char* __lsan_default_options() { return "print_suppressions=0"; }

// LeakSanitizer would report the host cache's blocks, because their list runs through mapped pages,
// which it does not search for pointers. So the tests empty the cache at exit.
[[maybe_unused]] static const int kEmptiesTheCache = std::atexit(tenon::empty_host_cache);
