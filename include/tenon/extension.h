// The interface for plug-ins, which add operators from outside. See docs/plugins.md.
#pragma once

#include <tenon/call.h>
#include <tenon/context.h>
#include <tenon/cuda.h>
#include <tenon/grad_mode.h>

#include <array>

namespace tenon::native {
class Arguments;
}

namespace tenon::extension {

/// Describes one result of an operator. A meta function returns it, and Tenon allocates it.
struct TensorSpec {
  std::vector<int64_t> shape;
  ScalarType dtype;
  std::vector<int64_t> strides = {};  ///< Leave it empty for a contiguous tensor.
};

/// Holds a kernel in CUDA C++, which NVRTC compiles on first use, through Tenon's disk cache.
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
  /// Compiles the kernel into the cache for an architecture, such as 90 for sm_90. It needs no GPU.
  /// Throws with the compiler's log if the source is wrong.
  void compile(int architecture) const;

 private:
  const std::pair<std::string, std::string>* source_;
};

// The rest is for the code that tenon_add_operators() generates.

/// Checks the tensors of one call, and allocates its results.
class TENON_API Call {
 public:
  /// Throws unless the tensors are defined, and are on the same device as those added earlier.
  void add(const char* name, TensorList tensors);
  void add_optional(const char* name, ArrayRef<std::optional<Tensor>> tensors);
  static void check_dtype(const char* name, const Tensor& tensor, ArrayRef<ScalarType> allowed);

  Tensor allocate(const TensorSpec& spec);
  /// Makes the tensors' device current for the life of this object. Returns whether the kernel must
  /// run, which it need not on the meta device or if every result is empty.
  bool begin();
  Device device() const { return device_; }

 private:
  Device device_ = kCPU;
  const char* first_ = nullptr;
  bool has_elements_ = false;
  std::optional<cuda::StreamGuard> guard_;
};

/// Gives access to the arguments of a tenon::call(), in the schema's order.
class Arguments {
 public:
  explicit Arguments(native::Arguments& values) : values_(values) {}

  /// Returns an argument as T, which is the type of that parameter of the generated function.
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
  bool has_kernel;  ///< If it has one, its results share no memory with its arguments.
  ArrayRef<Parameter> parameters;
  std::vector<Value> (*run)(Arguments& arguments);
};

/// A plug-in returns this from `extern "C" const Library* tenon_plugin()`.
struct Library {
  /// The plug-in was built for this version of Tenon. Every release keeps these two fields first.
  int major, minor;
  Context& (*context)();  ///< It shows which copy of Tenon the plug-in calls.
  ArrayRef<Operator> operators;
};

/// Adds all of a library's operators to tenon::call, or none. A second call does nothing.
TENON_API void add_library(const Library& library);

/// Says that `results` were computed from `inputs` outside Tenon's operators. If an input requires
/// a gradient, a backward pass that reaches a result then throws, with this name.
TENON_API void mark_without_gradient(const char* name, TensorList results, TensorList inputs);
TENON_API void mark_without_gradient(const char* name, TensorList results,
                                     ArrayRef<std::optional<Tensor>> inputs);

}  // namespace tenon::extension
