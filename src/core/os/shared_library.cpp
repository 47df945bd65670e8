#include "core/os/shared_library.h"

#include <dlfcn.h>

namespace tenon {

LoadedLibrary load_shared_library(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY);
  return {.handle = handle, .error = handle == nullptr ? dlerror() : ""};
}

void* find_symbol(const LoadedLibrary& library, const char* name) {
  return dlsym(library.handle, name);
}

void* find_loaded_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

std::string file_containing(const void* address) {
  Dl_info found{};
  return address != nullptr && dladdr(address, &found) != 0 ? found.dli_fname : "";
}

}  // namespace tenon
