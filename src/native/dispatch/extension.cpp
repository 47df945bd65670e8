// What a plug-in's operators call.
#include <mutex>
#include <set>

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/dispatch/boxing.h"
#include "native/dispatch/entry.h"

namespace tenon::extension {

CudaKernel::CudaKernel(std::string_view source, std::string_view instance) {
  static constinit std::mutex mutex;
  static auto& known = *new std::set<cuda::ForeignSource>;
  const std::lock_guard lock(mutex);
  source_ = &*known.emplace(source, instance).first;
}

void CudaKernel::launch(const Grid& grid, std::initializer_list<Argument> arguments) const {
  std::vector<const void*> addresses, parameters;
  addresses.reserve(arguments.size());  // The parameters point into it.
  for (const Argument& argument : arguments) {
    const Tensor* tensor = argument.tensor_;
    TENON_CHECK(tensor == nullptr || !tensor->defined() ||
                    tensor->device() == Device(kCUDA, cuda::current_device()),
                "expected argument {} of {} on the current GPU, got it on {}", parameters.size(),
                source_->second, tensor->device());
    parameters.push_back(tensor != nullptr ? &addresses.emplace_back(device_address(*tensor))
                                           : argument.bytes_);
  }
  cuda::launch_foreign(*source_, {grid.blocks, grid.threads, grid.shared_bytes}, parameters);
}

void CudaKernel::compile(int architecture) const { cuda::compile_foreign(*source_, architecture); }

void Call::add(const char* name, TensorList tensors) {
  for (const Tensor& tensor : tensors) {
    TENON_CHECK(tensor.defined(), "expected a tensor for {}, got an undefined one", name);
    if (first_ == nullptr) std::tie(first_, device_) = std::pair(name, tensor.device());
    TENON_CHECK(tensor.device() == device_, "expected {} on {} like {}, got it on {}", name,
                device_, first_, tensor.device());
  }
}

void Call::add_optional(const char* name, ArrayRef<std::optional<Tensor>> tensors) {
  for (const std::optional<Tensor>& tensor : tensors) {
    if (tensor && tensor->defined()) add(name, *tensor);
  }
}

void Call::check_dtype(const char* name, const Tensor& tensor, ArrayRef<ScalarType> allowed) {
  DtypeSet set = 0;
  for (const ScalarType dtype : allowed) set |= dtype_set(dtype);
  native::check_dtype(name, tensor, set);
}

Tensor Call::allocate(const TensorSpec& spec) {
  Tensor result =
      native::allocate({IntArrayRef(spec.shape), spec.dtype, IntArrayRef(spec.strides)}, device_);
  has_elements_ |= result.numel() > 0;
  return result;
}

bool Call::begin() {
  if (device_.is_cuda()) guard_.emplace(cuda::Stream::current(device_.index()));
  return has_elements_ && !device_.is_meta();
}

template <class T>
T Arguments::get(size_t position) {
  return values_.get<T>(position);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_PLAIN(T) template TENON_API T Arguments::get<T>(size_t)
#define TENON_MAYBE(T) \
  TENON_PLAIN(T);      \
  TENON_PLAIN(std::optional<T>)
// NOLINTEND(bugprone-macro-parentheses)
TENON_MAYBE(Tensor);
TENON_MAYBE(Scalar);
TENON_MAYBE(int64_t);
TENON_MAYBE(double);
TENON_MAYBE(bool);
TENON_MAYBE(std::string_view);
TENON_MAYBE(ScalarType);
TENON_MAYBE(Device);
TENON_MAYBE(Layout);
TENON_MAYBE(MemoryFormat);
TENON_MAYBE(Generator);
TENON_PLAIN(TensorOptions);
TENON_PLAIN(IntArrayRef);
TENON_PLAIN(OptionalIntArrayRef);
TENON_PLAIN(ArrayRef<double>);
TENON_PLAIN(OptionalArrayRef<double>);
TENON_PLAIN(TensorList);
TENON_PLAIN(ArrayRef<std::optional<Tensor>>);

}  // namespace tenon::extension
