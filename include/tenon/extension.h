// For plug-ins, which add operators from outside. See docs/plugins.md.
#pragma once

#include <tenon/call.h>
#include <tenon/context.h>
#include <tenon/cuda.h>

#include <array>

namespace tenon::native {
class Arguments;
}

namespace tenon::extension {

/// What a meta function says of one result.
struct TensorSpec {
  std::vector<int64_t> shape;
  ScalarType dtype;
  std::vector<int64_t> strides = {};  ///< None for a contiguous tensor.
};

/// A kernel in CUDA C++, which NVRTC compiles on first use, through Tenon's cache.
class TENON_API CudaKernel {
 public:
  struct Grid {
    std::array<unsigned, 3> blocks, threads;  ///< A size that is left out is 1.
    int shared_bytes = 0;
  };

  /// A tensor stands for the address of its first element, and anything else for its own bytes.
  class Argument {
   public:
    Argument(const Tensor& tensor) : tensor_(&tensor) {}
    template <class T>
    requires std::is_trivially_copyable_v<T> Argument(const T& value) : bytes_(&value) {}

   private:
    friend class CudaKernel;
    const Tensor* tensor_ = nullptr;
    const void* bytes_ = nullptr;
  };

  /// `instance` names a __global__ function of `source`, such as "scale<float>". The source can
  /// include no header. Make each kernel once, and keep it.
  CudaKernel(std::string_view source, std::string_view instance);

  /// Queues the kernel on the current stream. The arguments must have its parameters' types.
  void launch(const Grid& grid, std::initializer_list<Argument> arguments) const;
  /// Fills the cache for an architecture, such as 90, or throws the compiler's log. Needs no GPU.
  void compile(int architecture) const;

 private:
  const std::pair<std::string, std::string>* source_;
};

// The rest is for the code that tenon_add_operators() generates.

/// The checks and the results of one call.
class TENON_API Call {
 public:
  /// Throws unless the tensors are defined, and on the device of those before.
  void add(const char* name, TensorList tensors);
  void add_optional(const char* name, ArrayRef<std::optional<Tensor>> tensors);
  static void check_dtype(const char* name, const Tensor& tensor, ArrayRef<ScalarType> allowed);

  Tensor allocate(const TensorSpec& spec);
  /// Whether a kernel is to run. If so, its device is current while this object lives.
  bool begin();
  Device device() const { return device_; }

 private:
  Device device_ = kCPU;
  const char* first_ = nullptr;
  bool has_elements_ = false;
  std::optional<cuda::StreamGuard> guard_;
};

/// The values of a call by name, in the schema's order.
class Arguments {
 public:
  explicit Arguments(native::Arguments& values) : values_(values) {}

  /// T is the type of a parameter of a generated function.
  template <class T>
  TENON_API T get(size_t position);

 private:
  native::Arguments& values_;
};

struct Parameter {
  const char* name;
  bool keyword_only;
  bool written;
  Value (*make_default)();
};

struct Operator {
  OperatorInfo info;
  bool has_kernel;  ///< Then its results share no memory with its arguments.
  ArrayRef<Parameter> parameters;
  std::vector<Value> (*run)(Arguments& arguments);
};

/// A plug-in returns this from `extern "C" const Library* tenon_plugin()`.
struct Library {
  int major, minor;       ///< Of the Tenon that it was built for. Every release has these first.
  Context& (*context)();  ///< Tells which copy of Tenon the plug-in calls.
  ArrayRef<Operator> operators;
};

/// Adds all of a library's operators to tenon::call, or none. A second call does nothing.
TENON_API void add_library(const Library& library);

}  // namespace tenon::extension
