// Loading shared libraries, and asking about them.
#pragma once

#include <string>
#include <vector>

namespace tenon {

/// A handle to a library that stays loaded for the rest of the process.
struct LoadedLibrary {
  void* handle;       ///< It is null if the library could not be loaded.
  std::string error;  ///< The loader gives this reason for a failure.
};

/// Loads a library, whose functions are bound at their first call. A name without a slash is
/// searched for in the loader's usual places.
LoadedLibrary load_shared_library(const std::string& name);

/// Returns the sonames that a library's file depends on, without loading it. The list is empty if
/// the file is not a 64-bit ELF file with section headers, and the loader then has the last word.
std::vector<std::string> needed_libraries(const std::string& path);

/// Returns the address of a symbol in a library or in its dependencies, or null.
void* find_symbol(const LoadedLibrary& library, const char* name);

/// Returns the address of a symbol in any library that Tenon can see, or null.
void* find_loaded_symbol(const char* name);

/// Returns the path of the loaded file that contains an address, or an empty string.
std::string file_containing(const void* address);

}  // namespace tenon
