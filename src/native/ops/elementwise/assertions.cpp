// The assertions and size constraints that exported graphs contain, with their functional forms.
#include "native/engines/assertions.h"

#include "native/declarations.h"

namespace tenon::native {
namespace {

using Bound = std::optional<int64_t>;

// A meta tensor stands for one on any device, and a device without an index for any of its type.
bool is_on(const Tensor& tensor, Device device) {
  if (tensor.is_meta()) return true;
  if (tensor.is_cuda() && device.has_index()) return tensor.device() == device;
  return tensor.device().type() == device.type();
}

}  // namespace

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
  TENON_CHECK(!device || is_on(a, *device), "expected a on {}, got it on {}", *device, a.device());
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
