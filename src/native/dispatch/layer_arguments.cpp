#include "native/dispatch/layer_arguments.h"

namespace tenon::native {

Shape per_dimension(IntArrayRef values, int64_t count, const char* name, int64_t least) {
  TENON_CHECK(values.size() == 1 || values.size() == size_t(count),
              "expected {} to have 1 or {} values, got {}", name, count, values);
  for (const int64_t value : values) {
    TENON_CHECK(value >= least && value <= INT32_MAX, "expected {} from {} to 2^31 - 1, got {}",
                name, least, values);
  }
  return values.size() == 1 ? Shape(count, values[0]) : Shape(values);
}

Tensor per_channel(const Tensor& values, int64_t rank) {
  if (!values.defined()) return {};
  Shape sizes(rank - 1, 1);
  sizes[0] = values.numel();
  return make_view(values, sizes, Shape(rank - 1, values.stride(0)));
}

}  // namespace tenon::native
