// What generated entry points are made of: checks of tensors, and the handling of results.
#pragma once

#include "native/dispatch/tensor_spec.h"

namespace tenon::native {

/// Rethrows the current exception, with the operator's name if it is an Error.
[[noreturn]] void rethrow_from(const char* name);

const Tensor& or_undefined(const std::optional<Tensor>& tensor);

/// Whether this is a 0-d CPU tensor, which goes with tensors on any device as a number does.
inline bool is_host_scalar(const Tensor& tensor) {
  return impl(tensor).sizes.empty() && impl(tensor).device.is_cpu();
}

/// Checks that an operator's tensors are defined and on one device.
class DeviceCheck {
 public:
  enum Rule { kSame, kSameOrHostScalar, kAny };

  /// With kReal, the check refuses complex tensors too.
  enum Field { kRealOrComplex, kReal };

  explicit DeviceCheck(Rule rule, Field field = kRealOrComplex) : rule_(rule), field_(field) {}

  void add(const char* name, const Tensor& tensor);
  void add(const char* name, TensorList tensors);
  void add(const char* name, ArrayRef<std::optional<Tensor>> tensors);
  void add_optional(const char* name, const Tensor& tensor) {
    if (tensor.defined()) add(name, tensor);
  }

  Device device() const { return device_; }
  /// Returns the argument that decided the device, or null if none did.
  const char* name() const { return name_; }

 private:
  Rule rule_;
  Field field_;
  Device device_ = kCPU;
  const char* name_ = nullptr;
};

/// The cudnn_* operators call this. It throws the stubs' error without cuDNN, and refuses the CPU.
void check_cudnn_device(const char* name, Device device);
inline void check_cudnn_device(const DeviceCheck& devices) {
  check_cudnn_device(devices.name(), devices.device());
}

void check_dtype(const char* name, const Tensor& tensor, DtypeSet allowed);

/// Throws unless `tensor`, if it is defined, has the dtype of `model`.
void check_same_dtype(const char* name, const Tensor& tensor, const char* model_name,
                      const Tensor& model);

/// Throws unless `tensor`, if it is defined, has this shape.
void check_shape(const char* name, const Tensor& tensor, IntArrayRef shape);

/// Holds a tensor that the caller gave for a result.
struct Destination {
  enum Mode { kInPlace, kOut };

  /// Throws unless a result like this can be put here.
  void check(IntArrayRef shape, ScalarType dtype, Device device) const;
  /// Resizes the tensor if need be, and copies a checked result to it.
  void receive(const Tensor& result) const;

  const Tensor& tensor;
  const char* name;
  Mode mode;
  bool casts;  ///< Whether its dtype may differ from the result's.
};

/// Puts a composite's results where the caller asked.
void deliver(TensorList results, const Destination* given);
void deliver(TensorList results, TensorList outs);
template <class... Results>
void deliver(const std::tuple<Results...>& results, const Destination* given) {
  std::apply([&](const auto&... each) { deliver({each...}, given); }, results);
}

/// Holds the tensors of one argument, which a result must not be written over.
class Inputs {
 public:
  Inputs(const Tensor& tensor) : tensors_(tensor) {}
  Inputs(TensorList tensors) : tensors_(tensors) {}
  /// Marks a tensor that the kernel may be given as its output too, with any strides.
  static Inputs updated(const Tensor& tensor) {
    Inputs inputs(tensor);
    inputs.updated_ = true;
    return inputs;
  }

  bool conflict_with(const Tensor& target) const;
  bool updates(const Tensor& target) const { return updated_ && tensors_[0].is_same(target); }

 private:
  TensorList tensors_;
  bool updated_ = false;
};

/// Returns what a kernel should write: `given` if it is laid out as the spec says and shares
/// nothing with the inputs, else a new tensor.
Tensor choose_target(const TensorSpec& spec, Device device, const Destination& given,
                     std::initializer_list<Inputs> inputs);

/// Holds the tensors that a kernel fills. They have the sizes, strides and dtypes of their specs.
template <size_t kCount>
class Outputs {
 public:
  Outputs(const std::array<TensorSpec, kCount>& specs, Device device, const Destination* given,
          std::initializer_list<Inputs> inputs)
      : given_(given) {
    for (size_t i = 0; given != nullptr && i < kCount; ++i) {
      if (specs[i].defined) given[i].check(specs[i].shape, specs[i].dtype, device);
    }
    for (size_t i = 0; i < kCount; ++i) {
      targets_[i] = given != nullptr && specs[i].defined
                        ? choose_target(specs[i], device, given[i], inputs)
                        : allocate(specs[i], device);
      has_work_ |= specs[i].defined && impl(targets_[i]).numel > 0 && !device.is_meta();
    }
  }

  bool has_work() const { return has_work_; }
  const Tensor& operator[](size_t index) const { return targets_[index]; }

  auto finish() {
    for (size_t i = 0; given_ != nullptr && i < kCount; ++i) given_[i].receive(targets_[i]);
    if constexpr (kCount == 1) {
      return std::move(targets_[0]);
    } else {
      return std::tuple_cat(std::move(targets_));
    }
  }

 private:
  std::array<Tensor, kCount> targets_;
  const Destination* given_;
  bool has_work_ = false;
};

}  // namespace tenon::native
