// Finding and launching kernels. This header names no CUDA type, and absent.cpp has stubs for it.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "core/check.h"
#include "core/function_ref.h"

namespace tenon::cuda {

/// Holds a template argument of a kernel: a dtype, a number, or the name of a type in its source.
class TemplateArgument {
 public:
  TemplateArgument() = default;
  TemplateArgument(ScalarType dtype) : kind_(kDtype), value_(static_cast<int64_t>(dtype)) {}
  TemplateArgument(int64_t number) : kind_(kNumber), value_(number) {}
  TemplateArgument(int number) : kind_(kNumber), value_(number) {}
  /// `name` must be a string literal, since its address serves as the cache key.
  TemplateArgument(const char* name) : kind_(kName), name_(name) {}

  int64_t key() const { return kind_ == kName ? reinterpret_cast<intptr_t>(name_) : value_; }
  std::string text() const;

 private:
  enum { kDtype, kNumber, kName } kind_;
  union {
    int64_t value_;
    const char* name_;
  };
};

/// Returns the name of a dtype's element type in kernel source.
const char* type_name(ScalarType dtype);

/// Holds what NVRTC needs to compile one kernel.
struct KernelSource {
  std::string text;
  std::string instance;  ///< It names the instantiation, such as "softmax_rows<Half, 8>".
  bool wide_index;       ///< If it is set, `index_t` has 64 bits rather than 32.
};

/// Returns the text, with its headers, of the embedded file that defines a kernel.
std::string_view embedded_source(std::string_view kernel);

struct LoadedKernel;

/// Refers to a loaded kernel, and stays valid until the process ends.
struct Kernel {
  LoadedKernel* loaded;
};

/// Returns the kernel that `key` stands for on the current device. It calls `source` only on the
/// first use.
Kernel find_kernel(IntArrayRef key, FunctionRef<KernelSource()> source);

/// Returns an instance of the embedded kernel template `name`, which must be a string literal. If
/// `defined_with` is given, the template is looked for in the file that defines that kernel.
Kernel find_kernel(const char* name, ArrayRef<TemplateArgument> arguments, bool wide_index,
                   const char* defined_with = nullptr);

/// Compiles, side by side, the kernels that `work` would launch. It runs `work` in a capture that
/// is then discarded, so nothing happens on the device.
void rehearse(FunctionRef<void()> work);
bool rehearsing();

struct Grid {
  int64_t blocks;
  int threads;
  int blocks_y = 1;
  int threads_y = 1;
  int shared_bytes = 0;
};

/// Returns the power of two that gives each item a thread, or `most` if that is smaller.
constexpr int threads_for(int64_t items, int most) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(items, 1, most)));
}

/// Queues a kernel on the current stream. `parameters` holds the address of each one.
void launch(Kernel kernel, const Grid& grid, std::initializer_list<const void*> parameters);

/// Holds a plug-in's source text and the name of a kernel in it. Its address serves as the cache
/// key.
using ForeignSource = std::pair<std::string, std::string>;
struct ForeignGrid {
  std::array<unsigned, 3> blocks, threads;
  int shared_bytes;
};

/// Queues a plug-in's kernel. It does not use programmatic dependent launch, since that kernel
/// would not wait for the previous one.
void launch_foreign(const ForeignSource& source, const ForeignGrid& grid,
                    ArrayRef<const void*> parameters);
void compile_foreign(const ForeignSource& source, int architecture);

}  // namespace tenon::cuda
