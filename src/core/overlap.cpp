#include "core/overlap.h"

#include "core/tensor_impl.h"

namespace tenon {
namespace {

const char* end_of(const TensorImpl& tensor) {
  int64_t last = 0;
  for (size_t dim = 0; dim < tensor.sizes.size(); ++dim) {
    last += (tensor.sizes[dim] - 1) * tensor.strides[dim];
  }
  return tensor.data() + (last + 1) * elementSize(tensor.dtype);
}

bool same_elements(const TensorImpl& left, const TensorImpl& right) {
  if (left.data() != right.data() || left.numel != right.numel) return false;
  if (elementSize(left.dtype) != elementSize(right.dtype)) return false;
  // If the trailing dimensions and the element counts agree, any further leading dimensions have
  // size 1.
  for (size_t back = 1; back <= std::min(left.sizes.size(), right.sizes.size()); ++back) {
    const size_t a = left.sizes.size() - back;
    const size_t b = right.sizes.size() - back;
    if (left.sizes[a] != right.sizes[b]) return false;
    if (left.sizes[a] > 1 && left.strides[a] != right.strides[b]) return false;
  }
  return true;
}

}  // namespace

Overlap detail::overlap_between(const Tensor& left, const Tensor& right) {
  const TensorImpl& a = impl(left);
  const TensorImpl& b = impl(right);
  // Two storages can borrow the same memory, so for those only the addresses can decide.
  if (a.storage != b.storage && !a.storage->borrowed && !b.storage->borrowed) return Overlap::kNone;
  if (a.numel == 0 || b.numel == 0 || a.device != b.device || a.device.is_meta()) {
    return Overlap::kNone;
  }
  if (same_elements(a, b)) return Overlap::kSame;
  if (end_of(a) <= b.data() || end_of(b) <= a.data()) return Overlap::kNone;
  const bool dense = left.is_non_overlapping_and_dense() && right.is_non_overlapping_and_dense();
  return dense ? Overlap::kPartial : Overlap::kPossible;
}

void check_not_read_only(const Tensor& tensor, const char* name) {
  TENON_CHECK(!impl(tensor).storage->read_only,
              "expected {} to be writable, got a view of read-only memory; clone() it first", name);
}

void detail::check_writable(const Tensor& tensor, const char* name) {
  check_not_read_only(tensor, name);
  const TensorImpl& target = impl(tensor);
  if (target.contiguous) return;
  for (size_t dim = 0; dim < target.sizes.size(); ++dim) {
    TENON_CHECK(target.sizes[dim] == 1 || target.strides[dim] != 0,
                "expected each element of {} to have its own memory, got sizes {} with strides {}; "
                "clone() it first",
                name, target.sizes, target.strides);
  }
}

}  // namespace tenon
