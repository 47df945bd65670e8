// A vendor's library that loads at its first use, so that other programs run without it.
#pragma once

#include <tenon/export.h>

#include "core/os/shared_library.h"

namespace tenon {
namespace detail {

class TENON_API DeferredLibrary {
 public:
  /// Loads `soname` from the loader's usual places, so that a process that has PyTorch's copy keeps
  /// to that one. The file that the build found is the second choice.
  DeferredLibrary(const char* name, std::string soname, const char* built_with);

  bool is_loaded() const { return library_.handle != nullptr; }

  /// Throws if the library or the function is missing.
  void* function(const char* name) const;

 private:
  const char* name_;
  std::string soname_;
  LoadedLibrary library_;
};

}  // namespace detail

using detail::DeferredLibrary;

}  // namespace tenon

/// Stands for a function that a header declares, and looks it up once with `find(name)`.
#define TENON_DEFERRED_FUNCTION(find, name)                                          \
  [] {                                                                               \
    static const auto function = reinterpret_cast<decltype(&(name))>((find)(#name)); \
    return function;                                                                 \
  }()
