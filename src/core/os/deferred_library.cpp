#include "core/os/deferred_library.h"

#include "core/check.h"

namespace tenon {

DeferredLibrary::DeferredLibrary(const char* name, std::string soname, const char* built_with)
    : name_(name), soname_(std::move(soname)), library_(load_shared_library(soname_)) {
  if (!is_loaded()) library_ = load_shared_library(built_with);
}

void* DeferredLibrary::function(const char* name) const {
  TENON_CHECK(is_loaded(), "cannot load {} ({}); put {} on LD_LIBRARY_PATH", name_, library_.error,
              soname_);
  void* const found = find_symbol(library_, name);
  TENON_CHECK(found != nullptr, "the loaded {} lacks {}", name_, name);
  return found;
}

}  // namespace tenon
