// Finding and launching Tenon's own kernels. Names no CUDA type, and has stubs in absent.cpp.
#pragma once

#include <string>

#include "core/check.h"
#include "core/function_ref.h"

namespace tenon::cuda {

/// A template argument of a kernel: a dtype, a number, or the name of a type in its source.
class TemplateArgument {
 public:
  TemplateArgument() = default;
  TemplateArgument(ScalarType dtype) : kind_(kDtype), value_(static_cast<int64_t>(dtype)) {}
  TemplateArgument(int64_t number) : kind_(kNumber), value_(number) {}
  TemplateArgument(int number) : kind_(kNumber), value_(number) {}
  /// `name` must be a literal: its address identifies it.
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

/// What kernels call the element type of a dtype.
const char* type_name(ScalarType dtype);

/// One kernel for the compiler.
struct KernelSource {
  std::string text;
  std::string instance;  ///< "softmax_rows<Half, 8>".
  bool wide_index;       ///< Whether `index_t` has 64 bits rather than 32.
};

/// The text, with its headers, of the embedded file that defines a kernel.
std::string_view embedded_source(std::string_view kernel);

struct LoadedKernel;

/// A loaded kernel, valid until the process ends.
struct Kernel {
  LoadedKernel* loaded;
};

/// The kernel that `key` stands for on the current device. `source` runs on the first use only.
Kernel find_kernel(IntArrayRef key, FunctionRef<KernelSource()> source);

/// An instance of the embedded kernel template `name`, a literal. It is defined in the same file
/// as `defined_with`, or else as itself.
Kernel find_kernel(const char* name, ArrayRef<TemplateArgument> arguments, bool wide_index,
                   const char* defined_with = nullptr);

struct Grid {
  int64_t blocks;
  int threads;
  int blocks_y = 1;
  int threads_y = 1;
  int shared_bytes = 0;
};

/// Queues a kernel on the current stream. `parameters` holds the address of each one.
void launch(Kernel kernel, const Grid& grid, std::initializer_list<const void*> parameters);

/// A plug-in's text and the name of a kernel in it. Its address identifies it.
using ForeignSource = std::pair<std::string, std::string>;
struct ForeignGrid {
  std::array<unsigned, 3> blocks, threads;
  int shared_bytes;
};

/// Starts only once the kernel before it has ended.
void launch_foreign(const ForeignSource& source, const ForeignGrid& grid,
                    ArrayRef<const void*> parameters);
void compile_foreign(const ForeignSource& source, int architecture);

}  // namespace tenon::cuda
