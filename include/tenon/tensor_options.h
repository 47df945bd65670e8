// What a factory needs to know about the tensor that it makes.
#pragma once

#include <tenon/device.h>
#include <tenon/scalar_type.h>

#include <optional>

namespace tenon {

/// Names an order of dimensions in memory. ChannelsLast is for 4 dimensions and ChannelsLast3d for
/// 5. Preserve asks an operator to follow its input.
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

/// Tenon's tensors are all strided: it has no sparse layouts.
enum class Layout : int8_t { Strided };
inline constexpr Layout kStrided = Layout::Strided;

/// Holds a dtype, a device, a memory format, and whether to pin memory and to require a gradient.
/// Each may be unset. The setters return a changed copy.
class TensorOptions {
 public:
  constexpr TensorOptions() = default;
  constexpr TensorOptions(ScalarType dtype) : dtype_{dtype, true} {}
  constexpr TensorOptions(TypeMeta dtype) : dtype_{dtype.toScalarType(), true} {}
  constexpr TensorOptions(Device device) : device_{device, true} {}
  constexpr TensorOptions(DeviceType device) : device_{device, true} {}
  constexpr TensorOptions(MemoryFormat format) : format_{format, true} {}
  constexpr TensorOptions(Layout) {}

  [[nodiscard]] constexpr TensorOptions dtype(std::optional<ScalarType> dtype) const {
    return with(&TensorOptions::dtype_, dtype);
  }
  [[nodiscard]] constexpr TensorOptions device(std::optional<Device> device) const {
    return with(&TensorOptions::device_, device);
  }
  [[nodiscard]] constexpr TensorOptions device(DeviceType type, DeviceIndex index) const {
    return device(Device(type, index));
  }
  [[nodiscard]] constexpr TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return with(&TensorOptions::format_, format);
  }
  [[nodiscard]] constexpr TensorOptions pinned_memory(std::optional<bool> pinned) const {
    return with_flag(kPinned, pinned);
  }
  /// A factory's result is then a leaf that requires a gradient.
  [[nodiscard]] constexpr TensorOptions requires_grad(std::optional<bool> requires_grad) const {
    return with_flag(kRequiresGrad, requires_grad);
  }
  [[nodiscard]] constexpr TensorOptions layout(std::optional<Layout>) const { return *this; }

  constexpr TypeMeta dtype() const { return TypeMeta(dtype_.value); }
  constexpr Device device() const { return device_.value; }
  constexpr Layout layout() const { return kStrided; }
  constexpr bool pinned_memory() const { return (flags_ & kPinned) != 0; }
  constexpr bool requires_grad() const { return (flags_ & kRequiresGrad) != 0; }
  constexpr bool has_dtype() const { return dtype_.set; }
  constexpr bool has_device() const { return device_.set; }
  constexpr std::optional<ScalarType> dtype_opt() const { return dtype_.get(); }
  constexpr std::optional<Device> device_opt() const { return device_.get(); }
  constexpr std::optional<MemoryFormat> memory_format_opt() const { return format_.get(); }

  /// Returns these options, overridden by those that `other` sets.
  [[nodiscard]] constexpr TensorOptions merge_in(TensorOptions other) const {
    if (!other.dtype_.set) other.dtype_ = dtype_;
    if (!other.device_.set) other.device_ = device_;
    if (!other.format_.set) other.format_ = format_;
    other.flags_ |= flags_ & ~other.set_flags_;
    other.set_flags_ |= set_flags_;
    return other;
  }

 private:
  // Unlike an empty std::optional, an unset Option has no uninitialised bytes for GCC to warn of.
  template <class T>
  struct Option {
    T value;
    bool set;

    constexpr std::optional<T> get() const { return set ? std::optional<T>(value) : std::nullopt; }
  };

  template <class T>
  constexpr TensorOptions with(Option<T> TensorOptions::*option, std::optional<T> value) const {
    TensorOptions changed = *this;
    changed.*option = value ? Option<T>{*value, true} : TensorOptions().*option;
    return changed;
  }

  static constexpr uint8_t kPinned = 1, kRequiresGrad = 2;

  constexpr TensorOptions with_flag(uint8_t flag, std::optional<bool> value) const {
    TensorOptions changed = *this;
    changed.flags_ = value.value_or(false) ? flags_ | flag : flags_ & ~flag;
    changed.set_flags_ = value ? set_flags_ | flag : set_flags_ & ~flag;
    return changed;
  }

  Option<ScalarType> dtype_ = {kFloat, false};
  Option<Device> device_ = {kCPU, false};
  Option<MemoryFormat> format_ = {MemoryFormat::Contiguous, false};
  uint8_t flags_ = 0, set_flags_ = 0;  // The layout is part of the binary interface.
};

constexpr TensorOptions dtype(ScalarType dtype) { return dtype; }
constexpr TensorOptions device(Device device) { return device; }
constexpr TensorOptions requires_grad(bool requires_grad = true) {
  return TensorOptions().requires_grad(requires_grad);
}
constexpr TensorOptions layout(Layout layout) { return layout; }
constexpr TensorOptions memory_format(MemoryFormat format) { return format; }

}  // namespace tenon
