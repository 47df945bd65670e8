#include "native/engines/complex_views.h"

namespace tenon::native {
namespace {

Tensor real_view(const Tensor& tensor, bool has_pairs, int64_t part) {
  TENON_ASSERT(tensor.is_complex());
  Shape sizes(tensor.sizes()), strides(tensor.strides());
  for (int64_t& stride : strides) stride *= 2;
  if (has_pairs) {
    sizes.push_back(2);
    strides.push_back(1);
  }
  Tensor view = make_view(tensor, sizes, strides, 2 * tensor.storage_offset() + part);
  impl(view).dtype = toRealValueType(tensor.scalar_type());
  impl(view).conjugated = false;
  return view;
}

}  // namespace

Tensor pairs_of(const Tensor& tensor) { return real_view(tensor, /*has_pairs=*/true, 0); }

Tensor part_of(const Tensor& tensor, int64_t part) {
  return real_view(tensor, /*has_pairs=*/false, part);
}

Tensor conjugated(const Tensor& tensor) {
  TENON_ASSERT(tensor.is_complex());
  Tensor view = make_view(tensor, tensor.sizes(), tensor.strides());
  impl(view).conjugated = !impl(tensor).conjugated;
  return view;
}

}  // namespace tenon::native
