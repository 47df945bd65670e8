#include "native/engines/assertions.h"

#include "native/declarations.h"
#include "native/engines/each.h"

namespace tenon::native {

using Bound = std::optional<int64_t>;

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

void sym_constrain_range(const Scalar& size, Bound min, Bound max) {
  const int64_t lowest = min.value_or(INT64_MIN), highest = max.value_or(INT64_MAX);
  TENON_CHECK(lowest <= size.toLong() && size.toLong() <= highest,
              "expected a size within [{}, {}], got {}", lowest, highest, size);
}

void sym_constrain_range_for_size(const Scalar& size, Bound min, Bound max) {
  TENON_CHECK(!max || *max > 2, "expected a max above 2, got {}", *max);
  native::sym_constrain_range(size, min.value_or(0), max);
}

Tensor make_dep_token(TensorOptions options, std::optional<MemoryFormat>) {
  return native::zeros({}, options);
}

Tensor functional_assert(const Scalar& self, std::string_view assert_msg, const Tensor& dep_token) {
  assert_scalar(self, assert_msg);
  return dep_token.clone();
}

Tensor functional_assert(const Tensor& self, std::string_view assert_msg, const Tensor& dep_token) {
  assert_async(self, assert_msg);
  return dep_token.clone();
}

Tensor functional_constrain_range(const Scalar& size, Bound min, Bound max,
                                  const Tensor& dep_token) {
  native::sym_constrain_range(size, min, max);
  return dep_token.clone();
}

Tensor functional_constrain_range_for_size(const Scalar& size, Bound min, Bound max,
                                           const Tensor& dep_token) {
  native::sym_constrain_range_for_size(size, min, max);
  return dep_token.clone();
}

}  // namespace tenon::native
