// What a factory needs to know about the tensor that it makes.
#pragma once

#include <tenon/device.h>
#include <tenon/scalar_type.h>

#include <optional>

namespace tenon {

/// The order of dimensions in memory. ChannelsLast is for 4 dimensions, ChannelsLast3d for 5.
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

/// Tenon's tensors are all dense.
enum class Layout : int8_t { Strided };
inline constexpr Layout kStrided = Layout::Strided;

/// A dtype, a device and so on, each of which may be unset. Setters return a changed copy.
class TensorOptions {
 public:
  constexpr TensorOptions() = default;
  constexpr TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  constexpr TensorOptions(TypeMeta dtype) : dtype_(dtype.toScalarType()) {}
  constexpr TensorOptions(Device device) : device_(device) {}
  constexpr TensorOptions(DeviceType device) : device_(device) {}
  constexpr TensorOptions(MemoryFormat format) : memory_format_(format) {}
  constexpr TensorOptions(Layout) {}

  [[nodiscard]] constexpr TensorOptions dtype(std::optional<ScalarType> dtype) const {
    TensorOptions changed = *this;
    changed.dtype_ = dtype;
    return changed;
  }
  [[nodiscard]] constexpr TensorOptions device(std::optional<Device> device) const {
    TensorOptions changed = *this;
    changed.device_ = device;
    return changed;
  }
  [[nodiscard]] constexpr TensorOptions device(DeviceType type, DeviceIndex index) const {
    return device(Device(type, index));
  }
  [[nodiscard]] constexpr TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    TensorOptions changed = *this;
    changed.memory_format_ = format;
    return changed;
  }
  [[nodiscard]] constexpr TensorOptions pinned_memory(std::optional<bool> pinned) const {
    TensorOptions changed = *this;
    changed.pinned_memory_ = pinned;
    return changed;
  }
  [[nodiscard]] constexpr TensorOptions layout(std::optional<Layout>) const { return *this; }

  constexpr TypeMeta dtype() const { return TypeMeta(dtype_.value_or(kFloat)); }
  constexpr Device device() const { return device_.value_or(kCPU); }
  constexpr Layout layout() const { return kStrided; }
  constexpr bool pinned_memory() const { return pinned_memory_.value_or(false); }

  constexpr bool has_dtype() const { return dtype_.has_value(); }
  constexpr bool has_device() const { return device_.has_value(); }
  constexpr std::optional<ScalarType> dtype_opt() const { return dtype_; }
  constexpr std::optional<Device> device_opt() const { return device_; }
  constexpr std::optional<MemoryFormat> memory_format_opt() const { return memory_format_; }

  /// These options, overridden by those that `other` sets.
  [[nodiscard]] constexpr TensorOptions merge_in(TensorOptions other) const {
    if (!other.dtype_) other.dtype_ = dtype_;
    if (!other.device_) other.device_ = device_;
    if (!other.memory_format_) other.memory_format_ = memory_format_;
    if (!other.pinned_memory_) other.pinned_memory_ = pinned_memory_;
    return other;
  }

 private:
  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<MemoryFormat> memory_format_;
  std::optional<bool> pinned_memory_;
};

constexpr TensorOptions dtype(ScalarType dtype) { return dtype; }
constexpr TensorOptions device(Device device) { return device; }
constexpr TensorOptions layout(Layout layout) { return layout; }
constexpr TensorOptions memory_format(MemoryFormat format) { return format; }

}  // namespace tenon
