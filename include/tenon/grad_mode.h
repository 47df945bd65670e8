// Each thread's switches for recording gradients, and for automatic mixed precision.
#pragma once

#include <tenon/device.h>
#include <tenon/scalar_type.h>

namespace tenon {

/// Operators record their gradients while this is enabled, as it is when a thread starts.
struct TENON_API GradMode {
  static bool is_enabled();
  static void set_enabled(bool enabled);
};

/// Sets GradMode for a scope.
class AutoGradMode {
 public:
  explicit AutoGradMode(bool enabled) { GradMode::set_enabled(enabled); }
  AutoGradMode(const AutoGradMode&) = delete;
  AutoGradMode& operator=(const AutoGradMode&) = delete;
  ~AutoGradMode() { GradMode::set_enabled(previous_); }

 private:
  bool previous_ = GradMode::is_enabled();
};

/// Turns recording off for a scope.
struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};

/// Does what NoGradGuard does. Unlike libtorch's, its tensors may be used for gradients afterwards.
class TENON_API InferenceMode {
 public:
  explicit InferenceMode(bool enabled = true);
  ~InferenceMode();

  static bool is_enabled();

 private:
  AutoGradMode grad_mode_;
  bool previous_;
};

/// With autocast, products and convolutions cast their floating arguments to a 16-bit dtype, and
/// norms, losses and sums cast theirs to float32. autocast.yaml lists the operators.
namespace autocast {

TENON_API bool is_autocast_enabled(DeviceType device);
TENON_API void set_autocast_enabled(DeviceType device, bool enabled);
/// The default is bfloat16 for the CPU, and float16 for CUDA.
TENON_API ScalarType get_autocast_dtype(DeviceType device);
TENON_API void set_autocast_dtype(DeviceType device, ScalarType dtype);
/// Does nothing, as Tenon keeps no casts between calls.
inline void clear_cache() {}

/// Sets autocast for a scope.
class TENON_API Guard {
 public:
  Guard(DeviceType device, ScalarType dtype, bool enabled = true);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

 private:
  DeviceType device_;
  ScalarType previous_dtype_;
  bool was_enabled_;
};

}  // namespace autocast
}  // namespace tenon
