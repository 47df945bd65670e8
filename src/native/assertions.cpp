#include "native/assertions.h"

#include "native/declarations.h"
#include "native/each.h"

namespace tenon::native {

kernel::Alarm alarm_on(Device device, const char* name, const char* format) {
  return {device.is_cuda() ? cuda::fault_slot(device.index()) : nullptr,
          reinterpret_cast<intptr_t>(format), reinterpret_cast<intptr_t>(name)};
}

void require(const Tensor& holds, const char* name, const char* message) {
  if (holds.is_cpu()) {
    TENON_CHECK(holds.all().item<bool>(), "{}", message);
    return;
  }
  const Tensor flags = holds.contiguous();
  Each each(flags);
  each.run(kernel::Require{each.address(flags), alarm_on(flags.device(), name, message)},
           {flags.numel()});
}

void assert_scalar(const Scalar& self, std::string_view assert_msg) {
  TENON_CHECK(self.toBool(), "{}", assert_msg.empty() ? "the assertion is false" : assert_msg);
}

void assert_async(const Tensor& self) { assert_async(self, {}); }

void assert_async(const Tensor& self, std::string_view assert_msg) {
  TENON_CHECK(self.numel() == 1, "expected self to have one element, got shape {}", self.sizes());
  if (self.is_cpu()) return assert_scalar(self.item(), assert_msg);
  require(self.to(kBool), "_assert_async", "the assertion is false");
}

void assert_tensor_metadata(const Tensor& a, OptionalIntArrayRef size, OptionalIntArrayRef stride,
                            std::optional<ScalarType> dtype, std::optional<Device> device,
                            std::optional<Layout>) {
  TENON_CHECK(!size || a.sizes() == *size, "expected a of shape {}, got {}", *size, a.sizes());
  TENON_CHECK(!stride || a.strides() == *stride, "expected a with strides {}, got {}", *stride,
              a.strides());
  TENON_CHECK(!dtype || a.scalar_type() == *dtype, "expected a of dtype {}, got {}", *dtype,
              a.dtype());
  TENON_CHECK(!device || a.is_meta() ||
                  (a.device().type() == device->type() &&
                   (!a.is_cuda() || !device->has_index() || a.device() == *device)),
              "expected a on {}, got it on {}", *device, a.device());
}

}  // namespace tenon::native
