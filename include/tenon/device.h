// Where a tensor's elements live.
#pragma once

#include <tenon/export.h>

#include <cstdint>
#include <iosfwd>
#include <string>

namespace tenon {

/// A tensor on the meta device has sizes, strides and a dtype, but no elements.
enum class DeviceType : int8_t { CPU = 0, CUDA = 1, Meta = 9 };

inline constexpr DeviceType kCPU = DeviceType::CPU;
inline constexpr DeviceType kCUDA = DeviceType::CUDA;
inline constexpr DeviceType kMeta = DeviceType::Meta;

using DeviceIndex = int8_t;

/// Names the CPU, the meta device or a GPU.
class TENON_API Device {
 public:
  /// An index of -1 means the current device.
  constexpr Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
  /// Parses "cpu", "meta", "cuda" or "cuda:1". Throws on anything else.
  Device(const std::string& name);
  template <size_t kSize>
  Device(const char (&name)[kSize]) : Device(std::string(name)) {}

  constexpr DeviceType type() const { return type_; }
  constexpr DeviceIndex index() const { return index_; }
  constexpr bool has_index() const { return index_ >= 0; }
  constexpr bool is_cpu() const { return type_ == kCPU; }
  constexpr bool is_cuda() const { return type_ == kCUDA; }
  constexpr bool is_meta() const { return type_ == kMeta; }
  /// Returns the name in the form that the constructor parses.
  std::string str() const;

  friend constexpr bool operator==(Device, Device) = default;

 private:
  DeviceType type_;
  DeviceIndex index_ = -1;
};

TENON_API std::ostream& operator<<(std::ostream& stream, Device device);
TENON_API std::ostream& operator<<(std::ostream& stream, DeviceType type);

}  // namespace tenon
