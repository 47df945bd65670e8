#include "autograd/shared_memory.h"

#include <tenon/functions.h>

namespace tenon::autograd {
namespace {

int64_t width_of(const Metadata& view) { return view.is_complex() ? 2 : 1; }

// These two convert between what a view shows and the real numbers in its memory.
Tensor as_parts(const Tensor& values, const Metadata& view) {
  if (!view.is_complex()) return values;
  return tenon::view_as_real((view.is_conj() ? values.conj() : values).resolve_conj());
}

Tensor from_parts(const Tensor& parts, const Metadata& view) {
  if (!view.is_complex()) return parts;
  const Tensor values = tenon::complex(parts.select(-1, 0), parts.select(-1, 1));
  return view.is_conj() ? values.conj() : values;
}

}  // namespace

bool may_overlap_itself(const Metadata& view) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (view.size(dim) > 1) axes.emplace_back(view.strides()[dim], view.size(dim));
  }
  std::ranges::sort(axes);
  int64_t last = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= last) return true;
    last += stride * (size - 1);
  }
  return false;
}

AddressRange::AddressRange(const Metadata& view)
    : begin_(view.storage_offset() * width_of(view)),
      end_(begin_ + storage_bytes(view.sizes(), view.strides(), 0, width_of(view))) {}

void AddressRange::include(const Metadata& view) {
  const AddressRange other(view);
  begin_ = std::min(begin_, other.begin_);
  end_ = std::max(end_, other.end_);
}

bool AddressRange::may_meet(const Metadata& one, const Metadata& other) {
  const AddressRange first(one), second(other);
  return toRealValueType(one.scalar_type()) == toRealValueType(other.scalar_type()) &&
         std::max(first.begin_, second.begin_) < std::min(first.end_, second.end_);
}

Tensor AddressRange::summed(const Tensor& values, const Metadata& view) const {
  const Tensor terms = as_parts(values, view);
  Tensor flat = terms.new_zeros(end_ - begin_);
  if (may_overlap_itself(view)) return flat.index_add(0, places_of(view), terms.flatten());
  parts(flat, view).copy_(terms);
  return flat;
}

Tensor AddressRange::counts(const Metadata& view) const {
  return places_of(view).bincount({}, end_ - begin_);
}

Tensor AddressRange::places_of(const Metadata& view) const {
  return parts(tenon::arange(end_ - begin_, view.options().dtype(kLong)), view).flatten();
}

Tensor AddressRange::read(const Tensor& flat, const Metadata& view) const {
  return from_parts(parts(flat, view), view);
}

Tensor AddressRange::parts(const Tensor& flat, const Metadata& view) const {
  Shape sizes(view.sizes()), strides;
  for (const int64_t stride : view.strides()) strides.push_back(stride * width_of(view));
  if (view.is_complex()) {
    sizes.push_back(2);
    strides.push_back(1);
  }
  return flat.as_strided(sizes, strides, view.storage_offset() * width_of(view) - begin_);
}

Tensor AddressRange::masked(const Tensor& values, const Tensor& mask, const Metadata& view) const {
  return from_parts(as_parts(values, view).masked_fill(parts(mask, view).eq(0), 0), view);
}

}  // namespace tenon::autograd
